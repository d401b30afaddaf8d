import { join } from 'node:path';
import { reach } from '../../src/client/relay.ts';
import { remoteCommand } from '../../src/ssh/ssh.ts';
import type { Sandbox } from '../../test/support/sandbox.ts';
import { Sshd } from '../../test/support/sshd.ts';
import type { Arena, Multiplexer } from './multiplexer.ts';
import { spinney } from './spinney.ts';
import { tmux } from './tmux.ts';

/** Runs a multiplexer's panes on a host. `wayIn` returns the command that shows them here. */
function onHost(
  multiplexer: Multiplexer,
  wayIn: (box: Sandbox, sshd: Sshd, arena: Arena) => Promise<string[]>,
): Multiplexer {
  return {
    name: multiplexer.name,
    async start(box, panes) {
      const sshd = await Sshd.start(box);
      let arena: Arena | undefined;
      const close = async (): Promise<void> => {
        await arena?.close?.();
        await sshd.dispose();
      };
      try {
        arena = await multiplexer.start(sshd.remote, panes);
        const bytesOnWire = (): number => sshd.bytes.toHost + sshd.bytes.fromHost;
        return { ...arena, box, attach: await wayIn(box, sshd, arena), bytesOnWire, close };
      } catch (error) {
        await close();
        throw error;
      }
    },
  };
}

export const spinneyOnHost = onHost(spinney, async (box, sshd, { attach }) => {
  await sshd.add();
  (await reach(sshd.host, { env: box.env })).close();
  return attach;
});

export const tmuxOnHost = onHost(tmux, async (box, { name }, { attach }) => [
  join(box.bin, 'ssh'),
  '-t',
  name,
  remoteCommand('exec "$@"', attach),
]);
