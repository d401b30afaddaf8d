import { SpinneyError } from '../../base/errors.ts';
import { amend } from '../../worktree/admin.ts';
import type { Worktree } from '../../worktree/records.ts';
import { describeNow } from '../describe.ts';
import { requireNameFor } from '../naming.ts';
import { type Handler, type Request, withLock } from '../request.ts';
import type { Session } from '../sessions/session.ts';
import type { Workspace } from '../workspace.ts';

/** The folder and the branch stay as they are, since a program may be running in them. */
export const rename: Handler<'rename'> = async (request, { session: nameOrId, name }) => {
  const { workspace } = request;
  const renamed = await withLock(request, async (held) => {
    const session = await held.workspace.sessions.claim(held.repository, nameOrId);
    const old = session.record.name;
    if (name === old) return session;
    requireNoTask(session);
    requireNameFor(request, session, name);
    // Messages, commits and the history call a worktree by its name, which is that of the session that it is for.
    const { worktree } = session;
    const isOwn = worktree && (worktree.name === old || workspace.sessions.isLastInWorktree(session));
    await Promise.all([
      isOwn && renameWorktree(request, worktree, name),
      workspace.sessions.rename(session, name),
      workspace.merges.rename(session.record.id, name),
      renameInRaces(workspace, session.record.id, name),
    ]);
    workspace.log.info(`renamed ${old} to ${name}`);
    return session;
  });
  return describeNow(request, renamed);
};

function requireNoTask({ isTask, isRunning, record: { name } }: Session): void {
  if (!isTask || !isRunning) return;
  throw new SpinneyError(
    'running',
    `${name} is running as a task, and its run, swarm or race reports on it by that name.`,
    `Rename it when it has ended: spinney wait ${name}`,
  );
}

export function renameWorktree({ repository }: Request, worktree: Worktree, name: string): Promise<void> {
  const { worktrees, journal } = repository.ledger;
  for (const each of [...worktrees, ...journal.map((entry) => entry.worktree)]) {
    if (each.id === worktree.id) each.name = name;
    if (each.collected?.into.worktree === worktree.id) each.collected.into.name = name;
  }
  return amend(repository, worktree, { name });
}

async function renameInRaces({ races }: Workspace, id: string, name: string): Promise<void> {
  const contender = races.open.flatMap(({ contenders }) => contenders).find((each) => each.id === id);
  if (!contender) return;
  contender.name = name;
  await races.save();
}
