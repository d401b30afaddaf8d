import { fullName } from '../../protocol/host-names.ts';
import type { CommandSpec } from '../command.ts';

export const rename: CommandSpec = {
  usage: 'rename <name> <new>',
  summary: 'rename a session, keeping its folder and branch',
  example: 'spinney rename amber fix-login',
  async run(invocation, { operands: [session = '', name = ''] }) {
    const renamed = await invocation.call('rename', { session, name });
    const { isolated, branch, path, queued } = renamed;
    const stays = isolated && !queued ? ` It stays${branch ? ` on ${branch}` : ''} in ${path}` : '';
    invocation.report(renamed, `Renamed ${session} to ${fullName(renamed)}.${stays}`);
  },
};
