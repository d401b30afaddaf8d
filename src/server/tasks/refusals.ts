import { dirname, join } from 'node:path';
import { reportOf, SpinneyError } from '../../base/errors.ts';
import { statIfPresent } from '../../base/files.ts';
import { hasWork } from '../../protocol/sessions/work.ts';
import type { Refusal, TaskReport } from '../../protocol/tasks/methods.ts';
import { describeRefusals } from '../../protocol/tasks/reports.ts';
import { workAtStake } from '../../worktree/remove/remove.ts';
import type { Repository } from '../../worktree/repository.ts';
import { agentOf, ownConversation } from '../agents/conversation.ts';
import { lessWhatWasGiven } from '../sessions/lifecycle.ts';
import type { Session } from '../sessions/session.ts';

const MAX_REFUSALS = 50;

async function refusalsOf(session: Session, isAlone: boolean): Promise<Refusal[]> {
  const { profile } = agentOf(session.record);
  const { cwd, env = {} } = session.launched ?? {};
  if (!cwd || !profile.refusals) return [];
  const conversation = await ownConversation(session.record, { cwd, env }, isAlone);
  if (!conversation) return [];
  const distinct = new Map<string, Refusal>();
  for await (const refusal of profile.refusals(conversation.transcript)) {
    distinct.set(JSON.stringify(refusal), refusal);
    if (distinct.size === MAX_REFUSALS) break;
  }
  return [...distinct.values()];
}

/** A task in a checkout that it shares has no diff of its own, so any change made there while it ran counts. */
async function hasCheckoutChanged(repository: Repository, session: Session): Promise<boolean> {
  if (!repository.project.hasGit) return false;
  const top = session.launched?.isolation?.worktree ?? repository.project.root;
  const git = repository.git.at(top);
  const since = session.record.firstStart ?? 0;
  if (Number(await git.ask(['log', '-1', '--format=%ct'])) * 1000 > since) return true;
  for (const entry of await git.fields(['status', '--porcelain', '-z', '--no-renames', '--untracked-files=all'])) {
    const path = join(top, entry.slice('XY '.length));
    const stats = (await statIfPresent(path)) ?? (await statIfPresent(dirname(path)));
    if (!stats || stats.ctimeMs >= since) return true;
  }
  return false;
}

/** Its worktree may also have been kept for another reason, such as an editor that has it open. */
async function hasOwnWork(repository: Repository, session: Session): Promise<boolean> {
  const { worktree } = session;
  return worktree !== undefined && hasWork(await workAtStake(repository, lessWhatWasGiven(worktree, session)));
}

/** Adds what the task's agent was refused. An agent exits with 0 all the same, but if it did nothing it has failed. */
export async function withRefusals(
  repository: Repository,
  session: Session,
  report: TaskReport,
  isPlain: boolean,
): Promise<TaskReport> {
  const refused = await refusalsOf(session, !isPlain);
  if (refused.length === 0) return report;
  const isSound =
    report.status !== 'succeeded' || (await (isPlain ? hasCheckoutChanged : hasOwnWork)(repository, session));
  if (isSound) return { ...report, refused };
  const error = new SpinneyError(
    'refused',
    `${report.name} changed nothing, and was refused ${describeRefusals(refused)}.`,
    `Allow what it needs in ${report.agent}'s own settings or in its "args", or start it where you can answer: spinney new`,
  );
  return { ...report, refused, status: 'failed', error: reportOf(error) };
}
