// What others have pushed to the branch that a session works on.

import { SpinneyError } from '../../base/errors.ts';
import type { Queue } from '../../base/queue.ts';
import { shortId } from '../../base/text.ts';
import { fetchTip } from '../../git/fetch.ts';
import { type Git, lineInput } from '../../git/git.ts';
import { branchRef, isInHistory, readReflog } from '../../git/refs.ts';
import { describeRemoteBranch, Remotes } from '../../git/remotes.ts';
import type { Target } from '../../git/target.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { type AskingCaller, patienceOf } from '../rpc/passphrase-prompts.ts';

/** Whether `sync --from` names the worktree's own branch, and so wants only what was pushed to that. */
function namesOwnBranch({ branch, pushesTo }: Worktree, from?: string): boolean {
  return !!pushesTo && (from === branch || from === describeRemoteBranch(pushesTo));
}

async function hasHad(git: Git, branch: string, commit: string): Promise<boolean> {
  const earlier = (await readReflog(git, branchRef(branch))).map((entry) => `^${entry.commit}`);
  return (await git.run(['rev-list', '-1', '--stdin'], lineInput([commit, ...earlier]))) === '';
}

/** Its remote branch as it is now, in the form of a target to merge in. Call it without the lock. */
export async function fetchPushed(
  fetches: Queue,
  caller: AskingCaller,
  worktree: Worktree,
  from?: string,
): Promise<Target | undefined> {
  const { pushesTo, target, targetRemote } = worktree;
  if (!pushesTo || (from !== undefined && !namesOwnBranch(worktree, from))) return undefined;
  const { git } = caller.repository;
  const fetch = (remote: string, branch: string): ReturnType<typeof fetchTip> =>
    fetches.run(() => fetchTip(git, { remote, ref: branchRef(branch) }, patienceOf(caller)));
  const name = describeRemoteBranch(pushesTo);
  const fetched = await fetch(pushesTo.remote, pushesTo.branch);
  if ('whyNot' in fetched) {
    const message = `git could not fetch ${name}`;
    if (from !== undefined) throw new SpinneyError('fetch-failed', `${message}.`, 'Try again.', [fetched.whyNot]);
    caller.notify({ level: 'warning', text: `${message}, so only the target is merged in: ${fetched.whyNot}` });
    return undefined;
  }
  const { commit } = fetched;
  // A session that has since rebased or dropped those commits gets them back only if the user asks for that.
  if (from === undefined && (await hasHad(git, worktree.branch, commit))) return undefined;
  // They may have merged a later target than is known here, whose commits would pass for the session's.
  if (
    target !== null &&
    (await git.run(['rev-list', '-1', '--merges', commit, '--not', branchRef(worktree.branch), '--']))
  ) {
    const remotes = await Remotes.read(git);
    const source = remotes.sourceOf(target, targetRemote);
    if (source) await fetch(source, remotes.nameThere(target));
  }
  return { name, commit, now: commit };
}

/** After a forced push, a merge would bring back the commits that their author has replaced. */
export async function requireNotRewritten(git: Git, { name, shared }: Worktree, theirs: Target): Promise<void> {
  const isStale = shared && (await isInHistory(git, shared, 'HEAD')) && !(await git.isAncestor(shared, theirs.commit));
  if (!isStale) return;
  throw new SpinneyError(
    'rewritten',
    `${theirs.name} has been rewritten since ${name} last had it, so nothing was changed.`,
    `To move its own commits there, run this in its worktree: git rebase --onto ${shortId(theirs.commit)} ${shortId(shared)}`,
  );
}
