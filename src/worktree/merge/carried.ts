import { SpinneyError } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import { landedCommits, tipsOf } from '../../git/refs.ts';
import { stowaways } from '../family/inherited.ts';
import type { Repository } from '../repository.ts';
import type { BuildOrder } from './build.ts';
import { copiedInto } from './landed.ts';

/**
 * Into another branch, a session takes along the commits of its own target which that branch lacks, and no review has
 * shown them. Gives the warning for a true merge. A squash or a rebase would pass them off as its work, and is refused.
 */
export async function warningOfCarried(
  repository: Repository,
  { worktree, target, snapshot: { tip }, strategy }: BuildOrder,
): Promise<string | undefined> {
  const { git } = repository;
  const { name, base, target: usual } = worktree;
  if (usual === null || usual === target.name) return undefined;
  const there = [
    ...landedCommits(target, base),
    ...(await stowaways(git, worktree, target.commit)),
    ...(await copiedInto(repository, target.commit, tip)),
  ];
  const countBeyond = async (others: string[]): Promise<number> =>
    Number(await git.run(['rev-list', '--count', tip, '--not', ...there, ...others, '--']));
  const count = (await countBeyond([])) - (await countBeyond(landedCommits(await tipsOf(git, usual), base)));
  if (count === 0) return undefined;
  const fact = `${name} has ${plural(count, 'commit')} of ${usual} that ${target.name} lacks`;
  if (strategy === 'merge') return `${fact}, which a merge takes along.`;
  throw new SpinneyError(
    'carries-commits',
    `${fact}, which a ${strategy} would pass off as its own. Nothing was changed.`,
    `To take them along as they are, use --strategy merge. To leave them, cherry-pick its commits onto ${target.name}.`,
  );
}
