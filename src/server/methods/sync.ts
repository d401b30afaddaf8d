import { errorFrom, reportOf, SpinneyError } from '../../base/errors.ts';
import { partsOf } from '../../git/target.ts';
import type { SyncResult } from '../../protocol/landing.ts';
import { COMMITTED_FIRST, describeSync } from '../../protocol/outcomes.ts';
import { requireGitWorktree } from '../../worktree/admin.ts';
import { MERGE_HOOKS } from '../../worktree/git-hooks.ts';
import { adoptEarlierLandings, hasUnadopted } from '../../worktree/merge/adopt.ts';
import { describeUncommitted } from '../../worktree/merge/messages.ts';
import {
  findIncoming,
  isMerging,
  mergeTargetIn,
  requireNothingOnlyStaged,
  unresolvedFiles,
} from '../../worktree/merge/sync.ts';
import { chooseTarget, readTarget } from '../../worktree/merge/target.ts';
import { commitWork } from '../merging/commit-work.ts';
import { resolvePrompt } from '../merging/prompts.ts';
import { type Handler, type Request, withLock } from '../request.ts';
import type { Session } from '../sessions/session.ts';
import { codeOf, trustedHooks } from '../strangers-code.ts';
import { prompt } from './send.ts';

export const sync: Handler<'sync'> = async (request, { session: nameOrId, from, message, ask }) => {
  const session = request.workspace.sessions.require(nameOrId);
  const result = await withLock(request, async (held) => {
    await held.workspace.sessions.claim(held.repository, session.record.id);
    // It changes only that worktree.
    return held.repository.hold.unlocked(() => bringInTarget(held, session, from, message));
  });
  if (!ask || result.conflicts.length === 0) return result;
  try {
    await prompt(request, { session: session.record.id, text: resolvePrompt(result) });
  } catch (error) {
    // The worktree has changed by now, and the user must hear that too.
    const { code, message: cause, hint } = reportOf(error);
    throw new SpinneyError(code, `${describeSync(result)} No agent was asked: ${cause}`, hint, result.conflicts);
  }
  return { ...result, asked: true };
};

async function bringInTarget(request: Request, session: Session, from?: string, message?: string): Promise<SyncResult> {
  const { workspace, repository } = request;
  const { name, prompt } = session.record;
  const worktree = session.requireWorktree('sync');
  await requireGitWorktree(workspace.project, worktree, 'sync');
  const git = repository.git.at(worktree.path);
  const named = chooseTarget(worktree, from, `spinney sync ${name} --from`);
  const target = await readTarget(git, worktree, named, 'Name another with --from BRANCH.');
  const untouched = { name, target: named, commits: 0, committed: false, conflicts: [], asked: false };

  // A second sync finds the first one's conflicts, so that the agent can still be asked.
  const left = (await isMerging(repository, worktree)) ? await unresolvedFiles(git) : [];
  if (left.length > 0) return { ...untouched, conflicts: left };
  if (target.trouble) request.notify({ level: 'warning', text: `${target.trouble}, so only ${named} is merged in.` });
  if (hasUnadopted(repository, worktree)) await adoptEarlierLandings(repository, worktree);
  const { count: commits, hasWithdrawn } = await findIncoming(repository, worktree, target);
  if (commits === 0 && !hasWithdrawn) return untouched;

  const theirs = workspace.ledger.worktrees.find(({ branch }) => branch === named);
  const code = theirs ? [codeOf(theirs)] : partsOf(target).map((commit) => ({ commit, source: named }));
  const hooks = await trustedHooks(request, worktree, [...MERGE_HOOKS, 'post-merge'], code);
  await requireNothingOnlyStaged(repository.git, worktree);
  const committed = await commitWork(request, worktree, {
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
  workspace.log.info(`synced ${name} with ${named}`);
  return { ...untouched, commits, committed, conflicts, ...(hasWithdrawn && { withdrawn: true }) };
}
