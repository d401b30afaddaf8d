import { type ChildProcess, type StdioOptions, spawn } from 'node:child_process';
import { SERVER_FLAGS } from '../base/v8-flags.ts';

/** In a Unix session of its own, so that closing a terminal does not reach it. */
export function spawnServer(
  command: [script: string, ...args: string[]],
  { node = process.execPath, env, stdio }: { node?: string; env: NodeJS.ProcessEnv; stdio: StdioOptions },
): ChildProcess {
  const server = spawn(node, [...SERVER_FLAGS, ...command], { cwd: '/', env, detached: true, stdio });
  server.unref();
  return server;
}
