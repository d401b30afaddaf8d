import { requireTrust } from '../../config/trust.ts';
import { forkWorktree } from '../../worktree/create/fork.ts';
import { numbered } from '../../worktree/create/names.ts';
import { conversationToFork } from '../agents/conversation.ts';
import { codeOf, requireTrustedCode } from '../project/trusted-code.ts';
import { withLock } from '../rpc/caller.ts';
import type { Handler } from '../rpc/handler.ts';
import { chooseName } from '../sessions/names.ts';
import { folderOf } from './launcher.ts';
import { requireRoom } from './plan.ts';

export const fork: Handler<'fork'> = async ({ project, sessions, launcher, status }, request, params) => {
  const session = await withLock(request, async (held) => {
    const { repository } = held;
    const original = await sessions.claim(repository, params.session);
    const source = original.requireWorktree('fork');
    const settings = await request.settings();
    requireRoom(sessions, settings);
    await requireTrustedCode(repository, settings, [{ ...codeOf(source), setsUp: true }]);
    await requireTrust(project, settings, 'setupCommand');
    const place = { cwd: await folderOf(project, original), env: request.env };
    const forkOf = await conversationToFork(original.record, place, sessions.hasFolderToItself(original));
    const worktree = await forkWorktree(repository, source, settings, () => {
      requireRoom(sessions, settings);
      return chooseName(sessions, repository, params.name, numbered(original.record.name), settings);
    });
    const { agent, command, profile, prompt, subfolder, scrollback } = original.record;
    const copied = { agent, command, profile, prompt, subfolder, scrollback };
    const record = { ...copied, name: worktree.name, worktreeId: worktree.id, forkOf, pendingArgs: [] };
    return launcher.start(held, { record, newWorktree: worktree }, { size: original.emulator.size });
  });
  return status.describeNow(request.repository, session);
};
