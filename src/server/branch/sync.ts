import { errorFrom, reportOf, SpinneyError } from '../../base/errors.ts';
import { partsOf } from '../../git/target.ts';
import { COMMITTED_FIRST, describeSync } from '../../protocol/describe-results.ts';
import type { SyncResult } from '../../protocol/landing/methods.ts';
import { MERGE_HOOKS } from '../../worktree/git-hooks/git-hooks.ts';
import { applyPendingCommits } from '../../worktree/merge/advance-head.ts';
import { chooseTarget, readTarget } from '../../worktree/merge/choose-target.ts';
import { describeUncommitted } from '../../worktree/merge/messages.ts';
import {
  findIncoming,
  isMerging,
  mergeTargetIn,
  requireNothingOnlyStaged,
  unresolvedFiles,
} from '../../worktree/merge/sync.ts';
import { prompt } from '../agents/methods.ts';
import { resolvePrompt } from '../merge/fix-prompts.ts';
import type { Log } from '../process/log.ts';
import { codeOf, trustedHooks } from '../project/trusted-code.ts';
import { type Caller, withLock } from '../rpc/caller.ts';
import type { Handler } from '../rpc/handler.ts';
import type { Session } from '../sessions/session.ts';
import type { WorkCommitter } from './work-committer.ts';

export const sync: Handler<'sync'> = async (services, request, { session: nameOrId, from, message, ask }) => {
  const session = services.sessions.require(nameOrId);
  const result = await withLock(request, async (held) => {
    await services.sessions.claim(held.repository, session.record.id);
    // It changes only that worktree.
    return held.repository.locks.unlocked(() =>
      bringInTarget(services.committer, services.log, held, session, from, message),
    );
  });
  if (!ask || result.conflicts.length === 0) return result;
  try {
    await prompt(services, request, { session: session.record.id, text: resolvePrompt(result) });
  } catch (error) {
    // The worktree has changed by now, and the user must hear that too.
    const { message: cause, hint } = reportOf(error);
    throw new SpinneyError('conflict', `${describeSync(result)} No agent was asked: ${cause}`, hint, result.conflicts);
  }
  return { ...result, asked: true };
};

async function bringInTarget(
  committer: WorkCommitter,
  log: Log,
  caller: Caller,
  session: Session,
  from?: string,
  message?: string,
): Promise<SyncResult> {
  const { repository } = caller;
  const { name, prompt } = session.record;
  const worktree = await session.requireGitWorktree(repository.project, 'sync');
  const git = repository.git.at(worktree.path);
  const named = chooseTarget(worktree, from, `spinney sync ${name} --from`);
  const target = await readTarget(git, worktree, named, 'Name another with --from BRANCH.');
  const untouched = { name, target: named, commits: 0, committed: false, conflicts: [], asked: false };

  // A second sync finds the first one's conflicts, so that the agent can still be asked.
  const left = (await isMerging(repository, worktree)) ? await unresolvedFiles(git) : [];
  if (left.length > 0) return { ...untouched, conflicts: left };
  if (target.trouble) caller.notify({ level: 'warning', text: `${target.trouble}, so only ${named} is merged in.` });
  await applyPendingCommits(repository, worktree);
  const { count: commits, hasWithdrawn } = await findIncoming(repository, worktree, target);
  if (commits === 0 && !hasWithdrawn) return untouched;

  const theirs = repository.store.worktrees.find(({ branch }) => branch === named);
  const code = theirs ? [codeOf(theirs)] : partsOf(target).map((commit) => ({ commit, source: named }));
  const hooks = await trustedHooks(caller, worktree, [...MERGE_HOOKS, 'post-merge'], code);
  await requireNothingOnlyStaged(repository.git, worktree);
  const committed = await committer.commit(caller, worktree, {
    message: message || describeUncommitted(worktree.name, prompt ?? undefined),
  });
  const merging = mergeTargetIn(repository, worktree, {
    target,
    incoming: await findIncoming(repository, worktree, target),
    hooks,
  });
  const conflicts = await merging.catch((error: unknown) => {
    if (!committed || !(error instanceof SpinneyError)) throw error;
    throw errorFrom({ ...reportOf(error), message: `${error.message} ${COMMITTED_FIRST}` });
  });
  log.info(`synced ${name} with ${named}`);
  return { ...untouched, commits, committed, conflicts, ...(hasWithdrawn && { withdrawn: true }) };
}
