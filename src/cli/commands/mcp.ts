import type { CommandSpec } from '../command.ts';

export const mcp: CommandSpec = {
  usage: 'mcp',
  summary: 'run the MCP server with which an agent starts and manages child sessions',
  example: 'spinney mcp -C ~/code/shop',
  async run({ folder }) {
    const { serve } = await import('../mcp/serve.ts');
    // An agent may start its MCP servers in any folder.
    await serve(process.env.SPINNEY_PROJECT || folder);
  },
};
