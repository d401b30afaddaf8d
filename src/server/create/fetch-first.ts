import type { Queue } from '../../base/queue.ts';
import { fetchStart } from '../../git/fetch.ts';
import { projectTarget } from '../../git/target.ts';
import type { Params } from '../../protocol/api.ts';
import { findBranch } from '../../worktree/create/existing-branch.ts';
import { type AskingCaller, patienceOf } from '../rpc/passphrase-prompts.ts';
import { requireOneOrigin } from './origins.ts';
import { type FetchedPullRequest, fetchPullRequest, fetchPullRequestOf } from './pull-request.ts';

/** All that a start needs from the network. Call it without the lock. A `--fetch` that fails is only a warning. */
export async function fetchFirst(
  fetches: Queue,
  caller: AskingCaller,
  params: Params<'new'>,
): Promise<FetchedPullRequest | undefined> {
  const { fetch, branch, pr, from = branch } = params;
  const { git } = caller.repository;
  await requireOneOrigin(caller.repository, params);
  if (pr !== undefined) return fetches.run(() => fetchPullRequest(caller, pr, patienceOf(caller)));
  const behindBranch = branch && (await fetchPullRequestOf(fetches, caller, branch));
  if (behindBranch) return behindBranch;
  if (!fetch && branch === undefined) return undefined;
  const target = await projectTarget(git, (await caller.settings()).target);
  const isKnown = branch !== undefined && (await findBranch(git, branch, target)) !== undefined;
  if (isKnown && !fetch) return undefined;
  const unfetched = await fetches.run(() => fetchStart(git, { target, from, ...patienceOf(caller) }));
  const text = fetch ? `Starting without a fetch: ${unfetched}` : `Could not fetch: ${unfetched}`;
  if (unfetched) caller.notify({ level: 'warning', text });
  return undefined;
}
