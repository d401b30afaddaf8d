import { forgeFor } from '../../forge/choose.ts';
import { noForge } from '../../forge/errors.ts';
import type { Forge } from '../../forge/forge.ts';
import type { Git } from '../../git/git.ts';
import { Remotes } from '../../git/remotes.ts';
import { siteOfRemote } from '../../git/sites.ts';
import { stackUnder } from '../../worktree/children/retarget.ts';
import { branchThere } from '../../worktree/publish/destination.ts';
import type { Repository } from '../../worktree/repository.ts';
import type { Worktree } from '../../worktree/store/records.ts';

/** A worktree, or for the project as a whole, only its target. */
type Work = Pick<Worktree, 'target'> & Partial<Pick<Worktree, 'branch' | 'targetRemote' | 'pushesTo'>>;

export interface Sites {
  /** The remote that the target comes from. */
  remote?: string;
  /** Where issues and pull requests are. */
  site?: URL;
  /** Where the branch is pushed, which may be a fork. */
  pushSite?: URL;
  /** What the target and the branch are called there. */
  base: string | null;
  branch: string;
}

/** If the work is stacked on one of `worktrees`, its remote is that of the worktree at the bottom of the stack. */
export async function sitesOf(git: Git, work: Work, worktrees: readonly Worktree[] = []): Promise<Sites> {
  const stack = stackUnder(work, worktrees);
  const [, below] = stack;
  const { target, targetRemote } = stack.at(-1) ?? work;
  const { branch = '', pushesTo } = work;
  const remotes = await Remotes.read(git);
  const destination = pushesTo?.remote ?? remotes.destinationOf(branch, work.target, work.targetRemote);
  const remote = remotes.sourceOf(target, targetRemote) ?? destination;
  const [site, pushSite] = await Promise.all([
    remote === undefined ? undefined : siteOfRemote(git, remote),
    destination === undefined ? undefined : siteOfRemote(git, destination, '--push'),
  ]);
  const base = below?.pushesTo?.branch ?? (work.target === null ? null : remotes.nameThere(work.target));
  return {
    remote,
    site: site ?? pushSite,
    pushSite: pushSite ?? site,
    base,
    branch: branchThere({ branch, pushesTo }),
  };
}

export async function forgeOf(
  { git, env, signal, store }: Pick<Repository, 'git' | 'env' | 'signal' | 'store'>,
  work: Work,
): Promise<Forge> {
  const { site } = await sitesOf(git, work, store.worktrees);
  if (!site) throw noForge();
  return forgeFor(site, { env, signal });
}
