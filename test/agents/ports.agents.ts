import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { AGENTS, reaches, test } from './support/agents.ts';

/** It writes its port to the file that it is given, and says just enough to pass for an MCP server. */
const LISTENER = `
const server = require('net').createServer().listen(0, '127.0.0.1', () =>
  require('fs').writeFileSync(process.argv[2], String(server.address().port)));
require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, params = {} } = JSON.parse(line);
  const about = { protocolVersion: params.protocolVersion, serverInfo: { name: 'helper', version: '1' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: { ...about, capabilities: {}, tools: [] } }));
});`;

test.for(Object.keys(AGENTS))(
  "%s shows the port of a server that it runs, and not its MCP helper's",
  async (agent, { box, model, install }) => {
    const [script, noise, served] = ['listener.cjs', 'noise', 'served'].map((name) => join(box.home, name));
    box.write(script, LISTENER);
    const mcpServers = { helper: { command: process.execPath, args: [script, noise] } };
    const toml = `[mcp_servers.helper]\ncommand = "${process.execPath}"\nargs = ${JSON.stringify([script, noise])}`;
    const mcp = { servers: { helper: { type: 'local', command: [process.execPath, script, noise] } } };
    const option = { claude: '--mcp-config', copilot: '--additional-mcp-config' }[agent];
    const args = option ? [`${option}=${JSON.stringify({ mcpServers })}`] : [];
    install(agent, [...AGENTS[agent].automatic, ...args], {
      relaunched: true,
      config: { codex: toml, gemini: { mcpServers }, opencode: { mcp } }[agent],
    });
    await box.run('new', 'fix');
    await reaches(box, 'fix', 'idle');
    model.will({ run: `node ${script} ${served}` });
    await box.run('send', 'fix', 'Start the server');
    const [port] = await eventually(() => [served, noise].map((file) => JSON.parse(box.read(file))));
    expect((await box.session('fix')).listening).toEqual([port]);
  },
);
