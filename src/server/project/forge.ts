import { forgeFor } from '../../forge/choose.ts';
import { noForge } from '../../forge/errors.ts';
import type { Forge } from '../../forge/forge.ts';
import type { Git } from '../../git/git.ts';
import { Remotes } from '../../git/remotes.ts';
import { siteOfRemote } from '../../git/sites.ts';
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

export async function sitesOf(git: Git, { branch = '', target, targetRemote, pushesTo }: Work): Promise<Sites> {
  const remotes = await Remotes.read(git);
  const destination = pushesTo?.remote ?? remotes.destinationOf(branch, target, targetRemote);
  const remote = remotes.sourceOf(target, targetRemote) ?? destination;
  const [site, pushSite] = await Promise.all([
    remote === undefined ? undefined : siteOfRemote(git, remote),
    destination === undefined ? undefined : siteOfRemote(git, destination, '--push'),
  ]);
  const base = target === null ? null : remotes.nameThere(target);
  return { remote, site: site ?? pushSite, pushSite: pushSite ?? site, base, branch: pushesTo?.branch ?? branch };
}

export async function forgeOf(
  { git, env, signal }: Pick<Repository, 'git' | 'env' | 'signal'>,
  work: Work,
): Promise<Forge> {
  const { site } = await sitesOf(git, work);
  if (!site) throw noForge();
  return forgeFor(site, { env, signal });
}
