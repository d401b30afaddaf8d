import { once } from 'node:events';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { VERSION } from '../../base/install.ts';
import { callTool } from './call-tool.ts';
import { diff, list, read, wait } from './read-tools.ts';
import { collect, discard, send, spawn, stop } from './write-tools.ts';

const TOOLS = [spawn, list, read, send, wait, diff, stop, collect, discard];

const INSTRUCTIONS =
  'Spinney runs other agents and commands in parallel, each in its own git worktree, where the user can watch them. ' +
  'Use it for independent pieces of work that edit files: spawn one child for each, wait for them, look at each with ' +
  'read and diff, then collect its changes into your own files, or discard it.';

/** Serves until stdin closes. Nothing looks for the project until a tool is called. */
export async function serve(folder: string): Promise<void> {
  // Some agents strip their MCP servers' environment. This has the server use that of the agent's pane instead.
  if (process.env.SPINNEY_SESSION_ID) process.env.SPINNEY_MCP = '1';
  const server = new McpServer({ name: 'spinney', version: VERSION }, { instructions: INSTRUCTIONS });
  for (const tool of TOOLS) {
    const { name, description, input: inputSchema, annotations } = tool;
    server.registerTool(name, { description, inputSchema, annotations }, (input, { signal }) =>
      callTool(folder, tool, input, signal),
    );
  }
  const closed = once(process.stdin, 'end');
  await server.connect(new StdioServerTransport());
  await closed;
  // This cancels the calls that are under way.
  await server.close();
}
