import { reportOf } from '../../base/errors.ts';
import { forgeFor } from '../../forge/choose.ts';
import { numberOf } from '../../protocol/describe/pull-requests.ts';
import { sitesOf } from '../project/forge.ts';
import type { Caller } from '../rpc/caller.ts';
import type { Uses } from '../services.ts';
import type { Session } from '../sessions/session.ts';
import { repositoryOf } from './ask.ts';
import { pullRequestOf } from './known-pull-request.ts';
import { isOpen } from './news.ts';

/**
 * Points a pull request that was stacked on a merged one at its session's new target. The forge does that by itself only
 * if the old branch is deleted. We do it at a push, because polling never changes anything on the forge.
 */
export async function leaveMergedBase(services: Uses<'following'>, caller: Caller, session: Session): Promise<void> {
  const pullRequest = pullRequestOf(services, session);
  if (
    !pullRequest ||
    !isOpen(pullRequest.standing) ||
    !pullRequest.known.formerBases.includes(pullRequest.standing.base)
  )
    return;
  const { standing, worktree } = pullRequest;
  const { git, store, env, signal } = caller.repository;
  const { base } = await sitesOf(git, worktree, store.worktrees);
  if (base === null || base === standing.base) return;
  try {
    await (await forgeFor(repositoryOf(standing), { env, signal })).changeBase(standing.number, base);
    standing.base = base;
    caller.notify({ level: 'info', text: `${numberOf(standing)} now goes to ${base}.` });
  } catch (error) {
    const text = `${numberOf(standing)} still goes to a branch that has been merged. Change that to ${base} at ${standing.url}`;
    caller.notify({ level: 'warning', text: `${reportOf(error).message} ${text}` });
  }
}
