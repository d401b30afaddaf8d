import { requireTrust } from '../../config/trust.ts';
import { forkWorktree } from '../../worktree/fork.ts';
import { numbered } from '../../worktree/names.ts';
import { conversationToFork } from '../agents/conversation.ts';
import { describeNow } from '../describe.ts';
import { folderOf, launchSession, requireRoom } from '../launch.ts';
import { chooseName } from '../naming.ts';
import { type Handler, withLock } from '../request.ts';
import { codeOf, requireTrustedCode } from '../strangers-code.ts';

export const fork: Handler<'fork'> = async (asked, params) => {
  const session = await withLock(asked, async (request) => {
    const { workspace, repository } = request;
    const original = await request.workspace.sessions.claim(request.repository, params.session);
    const source = original.requireWorktree('fork');
    const settings = await request.settings();
    requireRoom(request, settings);
    await requireTrustedCode(request, settings, [{ ...codeOf(source), setsUp: true }]);
    await requireTrust(workspace.project, settings, 'setupCommand');
    const place = { cwd: await folderOf(workspace, original), env: request.env };
    const forkOf = await conversationToFork(original.record, place, workspace.sessions.hasFolderToItself(original));
    const worktree = await forkWorktree(repository, source, settings, () => {
      requireRoom(request, settings);
      return chooseName(request, params.name, numbered(original.record.name), settings);
    });
    const { agent, command, profile, prompt, subfolder, scrollback } = original.record;
    const description = {
      name: worktree.name,
      agent,
      command,
      profile,
      forkOf,
      prompt,
      pendingArgs: [],
      worktreeId: worktree.id,
      subfolder,
      scrollback,
    };
    return launchSession(request, description, { size: original.emulator.size, madeForIt: worktree });
  });
  return describeNow(asked, session);
};
