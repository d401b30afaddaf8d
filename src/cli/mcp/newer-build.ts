// An agent keeps its MCP server for as long as it runs. After an upgrade, that passes each call to the new build's.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { type CallToolResult, LATEST_PROTOCOL_VERSION } from '@modelcontextprotocol/sdk/types.js';
import { unlessFailing } from '../../base/errors.ts';
import { BUILD, installedBuild, VERSION } from '../../base/install.ts';
import { newerInstall, type Peer, upgradedMeanwhile } from '../../protocol/connection/builds.ts';
import { type Install, OWN_INSTALL } from '../../protocol/connection/installs.ts';

const CALL_ID = 1;

/** Where to find a build that may suit that server. It is never our own, so calls cannot go round in a circle. */
export function successorFor(server: Peer): Install | undefined {
  const candidates = [OWN_INSTALL, newerInstall(server) ?? []].flat();
  return candidates.find(({ folder }) => (installedBuild(folder) ?? BUILD) !== BUILD);
}

/** Starts that install's MCP server for one call. The end of its input cancels the call, and ends it. */
export async function callThrough(
  install: Install,
  folder: string,
  params: { name: string; arguments: object },
  cancelled: AbortSignal,
): Promise<CallToolResult> {
  const args = [`${install.folder}/dist/cli.js`, '-C', folder, 'mcp'];
  const child = spawn(install.node, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  const say = (message: object): unknown => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const hangUp = (): unknown => child.stdin.end();
  // Its output then ends without an answer.
  for (const part of [child, child.stdin]) part.on('error', () => {});
  cancelled.addEventListener('abort', hangUp);
  const clientInfo = { name: 'spinney', version: VERSION };
  say({
    id: 0,
    method: 'initialize',
    params: { protocolVersion: LATEST_PROTOCOL_VERSION, capabilities: {}, clientInfo },
  });
  say({ method: 'notifications/initialized' });
  say({ id: CALL_ID, method: 'tools/call', params });
  try {
    for await (const line of createInterface(child.stdout)) {
      const answer = unlessFailing((): { id?: number; result?: CallToolResult } => JSON.parse(line));
      if (answer?.id !== CALL_ID) continue;
      if (answer.result) return answer.result;
      break;
    }
    throw upgradedMeanwhile();
  } finally {
    hangUp();
  }
}
