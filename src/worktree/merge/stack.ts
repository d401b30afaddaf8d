import type { Git } from '../../git/git.ts';
import { type Copy, type Target, targetAt } from '../../git/target.ts';
import type { BuildOptions, BuiltMerge } from './build-landing.ts';

/** One session's merge, built on the target or on the layer below it. It has no `built` if that has all its work. */
export interface Layer {
  order: BuildOptions;
  built?: BuiltMerge;
}

/** The commit that the target moves to with this layer and those below it. */
export function topOf({ order, built }: Layer): string {
  return built?.after ?? order.target.commit;
}

function copiesIn({ order, built }: Layer): Copy[] {
  return built?.firstCopied ? [{ first: built.firstCopied, last: order.work.tip, after: built.after }] : [];
}

/** A session's target as it will be once these layers have landed. */
export async function stackedOn(
  git: Git,
  { worktree, target }: Pick<BuildOptions, 'worktree' | 'target'>,
  below: Layer[],
): Promise<Target> {
  const commit = below.map(topOf).at(-1) ?? target.commit;
  if (commit === target.commit) return target;
  const localWas = target.name === worktree.target ? worktree.localWas : undefined;
  return {
    ...(await targetAt(git, { ...target, local: commit, commit }, localWas)),
    unlanded: below.flatMap(copiesIn),
  };
}
