import { currentBranch, isInHistory } from '../../git/refs.ts';
import type { Checkpoint } from '../../worktree/checkpoints/list.ts';
import type { Timeline } from '../../worktree/checkpoints/timeline.ts';
import { undoEntries } from '../../worktree/undo/undo-entries.ts';
import { agentOf } from '../agents/conversation.ts';
import type { Uses } from '../services.ts';
import type { Session } from '../sessions/session.ts';

/** What a rewind to this checkpoint could not take back, as warnings. */
export async function caveatsOf(
  { repository }: Uses<'repository'>,
  session: Session,
  { worktree, storage }: Timeline,
  target: Checkpoint,
): Promise<string[]> {
  const { name } = session.record;
  const git = repository.git.at(worktree.path);
  const { head, branch } = (await storage.load(target.manifest)).git;
  const merge = undoEntries(repository.store.journal).find(
    ({ landing }) => landing?.worktree.id === worktree.id && landing.time > target.time,
  );
  const hasPushedMore = worktree.pushed && !(await isInHistory(git, worktree.pushed.head, head));
  const isDetached = branch !== null && (await currentBranch(git)) === null;
  const mayBeWorking = session.isAlive && !session.hasTurns && !agentOf(session.record).isShell;
  return [
    merge &&
      `What ${name} has merged since then is still in ${merge.landing?.target}. To take that back too: spinney undo ${merge.id}`,
    hasPushedMore &&
      `What ${name} has pushed since then is still on the remote. To replace it: spinney push ${name} --force`,
    isDetached && `${name} has a detached HEAD, because the branch that it was on has moved or is in use elsewhere.`,
    mayBeWorking &&
      `${name} does not report when it is working, so it was not interrupted. If it was at work, stop it and rewind again.`,
  ].filter((text) => typeof text === 'string');
}
