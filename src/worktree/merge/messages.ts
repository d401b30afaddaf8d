import { nonEmptyLines } from '../../base/text.ts';
import type { Commit } from '../../git/commits.ts';
import type { Snapshot } from '../../git/snapshot/snapshot.ts';
import type { Target } from '../../git/target.ts';

// The messages of the commits that we make for the user.

type Tips = Record<'head' | 'tip', string>;

/** The messages for one session's work. None costs anything until it is asked for. */
export interface Messages {
  forUncommitted(work: Pick<Snapshot, 'included'>): Promise<string>;
  /** For several commits that become one. */
  forSquash(commits: Pick<Commit, 'message' | 'parents'>[]): Promise<string>;
  /** Whether the user has chosen one for a merge commit, which is then made even where a fast-forward would do. */
  asksForMerge(work: Tips): boolean;
  /** Undefined where git's usual words will do. */
  forMerge(work: Tips): string | undefined;
}

export function subjectOf(message: string): string {
  return nonEmptyLines(message)[0] ?? '';
}

export function describeMergeOf(branch: string, target: string): string {
  return `Merge branch '${branch}' into ${target}`;
}

export function describeMergeOfRemote({ name, remote }: Target): string {
  return `Merge remote-tracking branch '${remote?.name}' into ${name}`;
}
