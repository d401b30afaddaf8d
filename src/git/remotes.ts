import { readConfig } from './config.ts';
import type { Git } from './git.ts';
import { branchOf } from './refs.ts';

/** With no word from the user, these are the ones that work comes from, in this order. */
export const USUAL_REMOTES = ['origin', 'upstream'];

/** For a fetch from this disk, which brings what it names and no more. */
export const PLAIN_FETCH = ['fetch', '--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules'];

export function usualAmong(remotes: string[]): string | undefined {
  return USUAL_REMOTES.find((name) => remotes.includes(name)) ?? (remotes.length === 1 ? remotes[0] : undefined);
}

export interface RemoteBranch {
  /** A name or a URL. */
  remote: string;
  branch: string;
}

/** As in "origin/main". */
export function describeRemoteBranch({ remote, branch }: RemoteBranch): string {
  return remote.includes(':') || remote.startsWith('/') ? `${branch} of ${remote}` : `${remote}/${branch}`;
}

/** A repository's remotes, and the one place that says which of them work comes from and which it goes to. */
export class Remotes {
  private constructor(
    readonly names: string[],
    private readonly settings: Map<string, string>,
  ) {}

  static async read(git: Git): Promise<Remotes> {
    const [names, settings] = await Promise.all([git.lines(['remote']), readConfig(git, '^(remote|branch)\\.')]);
    return new Remotes(names, new Map(settings));
  }

  /** Where a branch is fetched from, and where pull requests for it go. */
  sourceOf(branch: string | null, chosen?: string): string | undefined {
    return this.firstOf(this.settings.get(`branch.${branch}.remote`), chosen) ?? usualAmong(this.names);
  }

  /** Where a session's branch is pushed. In a fork, the target comes from upstream, and origin is the user's own. */
  destinationOf(branch: string, target: string | null, chosen?: string): string | undefined {
    return this.setToPush(branch, target) ?? this.firstOf('origin') ?? this.sourceOf(target, chosen);
  }

  /** Whether that is only a guess: the target's own remote may be a private one, and not what origin was forked from. */
  isDestinationInDoubt(branch: string, target: string | null, chosen?: string): boolean {
    const source = this.sourceOf(target, chosen) ?? 'origin';
    return this.names.includes('origin') && !USUAL_REMOTES.includes(source) && !this.setToPush(branch, target);
  }

  /** What a branch is called on its remote. */
  nameThere(branch: string): string {
    const isRemote = this.firstOf(this.settings.get(`branch.${branch}.remote`)) !== undefined;
    return (isRemote && branchOf(this.settings.get(`branch.${branch}.merge`))) || branch;
  }

  /** The branch that a local one follows, as its config says. `remote` may be a URL, as `gh pr checkout` leaves it. */
  upstreamOf(branch: string): RemoteBranch | undefined {
    const remote = this.settings.get(`branch.${branch}.remote`);
    const there = branchOf(this.settings.get(`branch.${branch}.merge`));
    return remote && remote !== '.' && there ? { remote, branch: there } : undefined;
  }

  /** Where a remote is pushed to, as the user wrote it. */
  addressOf(remote: string): string | undefined {
    return this.settings.get(`remote.${remote}.pushurl`) ?? this.settings.get(`remote.${remote}.url`);
  }

  /** False for a clone of a single branch, as a shallow one is. */
  fetchesAll(remote: string): boolean {
    return this.settings.get(`remote.${remote}.fetch`)?.includes('*') ?? false;
  }

  /** The remote and the branch that a name such as "origin/main" stands for. */
  split(name: string): RemoteBranch | undefined {
    const remote = this.names.findLast((each) => name.startsWith(`${each}/`));
    return remote === undefined ? undefined : { remote, branch: name.slice(remote.length + 1) };
  }

  private setToPush(branch: string, target: string | null): string | undefined {
    const keys = [`branch.${branch}.pushremote`, 'remote.pushdefault', `branch.${target}.pushremote`];
    return this.firstOf(...keys.map((key) => this.settings.get(key)));
  }

  private firstOf(...candidates: (string | undefined)[]): string | undefined {
    return candidates.find((name) => name !== undefined && this.names.includes(name));
  }
}
