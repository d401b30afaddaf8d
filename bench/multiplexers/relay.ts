import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Multiplexer } from './multiplexer.ts';

const SCRIPT = fileURLToPath(new URL('../workloads/relay.js', import.meta.url));

/** Runs only the first pane. */
export const relay: Multiplexer = {
  name: 'A bare relay',
  async start(box, [{ command }]) {
    const args = [SCRIPT, join(box.folder, 'relay.sock')];
    const server = spawn(process.execPath, [...args, ...command], {
      env: box.env,
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    const exited = once(server, 'exit');
    await Promise.race([once(server.stdout, 'data'), exited]);
    return {
      box,
      attach: [process.execPath, ...args],
      serverPids: [server.pid],
      async close() {
        server.kill();
        await exited;
      },
    };
  },
};
