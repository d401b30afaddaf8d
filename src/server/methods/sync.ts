import { errorFrom, reportOf, SpinneyError } from '../../base/errors.ts';
import type { SyncResult } from '../../protocol/landing.ts';
import { COMMITTED_FIRST, describeSync } from '../../protocol/outcomes.ts';
import type { Session } from '../../sessions/session.ts';
import { requireGitWorktree } from '../../worktree/admin.ts';
import { commitToCatchUpWith } from '../../worktree/family/catch-up.ts';
import { MERGE_HOOKS } from '../../worktree/git-hooks.ts';
import { describeUncommitted } from '../../worktree/merge/messages.ts';
import { isMerging, mergeTargetIn, unresolvedFiles } from '../../worktree/merge/sync.ts';
import { chooseTarget, readTarget } from '../../worktree/merge/target.ts';
import { commitWork } from '../merging/commit-work.ts';
import { resolvePrompt } from '../merging/prompts.ts';
import type { Handler, Request } from '../request.ts';
import { codeOf, trustedHooks } from '../strangers-code.ts';
import { prompt } from './send.ts';

export const sync: Handler<'sync'> = async (request, { session: nameOrId, from, message, ask }) => {
  const session = request.workspace.requireSession(nameOrId);
  const result = await bringInTarget(request, session, from, message);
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
  const { id, name, prompt } = session.record;
  const worktree = workspace.requireWorktree(session, 'sync');
  await requireGitWorktree(workspace.project, worktree, 'sync');
  const git = repository.git.at(worktree.path);
  const named = chooseTarget(worktree, from, `spinney sync ${name} --from`);
  const target = await readTarget(git, named, 'Name another with --from BRANCH.');
  const untouched = { name, target: named, commits: 0, committed: false, conflicts: [], asked: false };

  // A second sync finds the first one's conflicts, so that the agent can still be asked.
  const left = (await isMerging(repository, worktree)) ? await unresolvedFiles(git) : [];
  if (left.length > 0) return { ...untouched, conflicts: left };
  const wanted = await commitToCatchUpWith(repository, worktree, target);
  const commits = Number(await git.run(['rev-list', '--count', wanted, '^HEAD', '--']));
  if (commits === 0) return untouched;

  const theirs = workspace.ledger.worktrees.find(({ branch }) => branch === named);
  const incoming = theirs ? codeOf(theirs) : { commit: target.commit, source: named };
  const hooks = await trustedHooks(request, worktree, [...MERGE_HOOKS, 'post-merge'], [incoming]);
  const committed = await commitWork(request, worktree, {
    target: named,
    message: message || describeUncommitted(worktree.name, prompt ?? undefined),
    signal: workspace.merges.closing,
  });
  const merging = request.enqueue(async () => {
    // It may have been removed while its hooks ran, or while this waited its turn.
    const current = workspace.requireWorktree(workspace.requireSession(id), 'sync');
    await requireGitWorktree(workspace.project, current, 'sync');
    return mergeTargetIn(repository, worktree, target, hooks);
  });
  const conflicts = await merging.catch((error: unknown) => {
    if (!committed || !(error instanceof SpinneyError)) throw error;
    throw errorFrom({ ...reportOf(error), message: `${error.message} ${COMMITTED_FIRST}` });
  });
  workspace.log.info(`synced ${name} with ${named}`);
  return { ...untouched, commits, committed, conflicts };
}
