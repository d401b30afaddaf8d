import { writeInternalCommit } from '../../git/commits.ts';
import type { Target } from '../../git/target.ts';
import { treeOf } from '../../git/trees.ts';
import type { Repository } from '../repository.ts';
import { problemWith } from '../store/health.ts';
import type { Worktree } from '../store/records.ts';
import { commitCurrentWork } from './current-work.ts';
import { parentAmong, sharedBeyond } from './inherited.ts';

/**
 * The commit that a child's sync merges in. It has the parent's current files, or without a parent the target's, and
 * it descends from what the child inherited, so that none of that conflicts or stays behind.
 */
export async function commitToCatchUpWith(repository: Repository, worktree: Worktree, target: Target): Promise<string> {
  const { project, store, git } = repository;
  const parent = parentAmong(store.worktrees, worktree);
  const isReadable = parent && !(await problemWith(project, parent));
  const now = isReadable
    ? await commitCurrentWork(repository, { name: parent.name, worktree: parent })
    : target.now === target.upstream
      ? target.now
      : target.commit;
  const shared = await sharedBeyond(git, worktree, now);
  if (shared.length === 0) return now;
  const tree = await treeOf(git, now);
  const last = worktree.inherited?.at(-1) ?? now;
  const isKnown = shared.includes(last) && (await sharedBeyond(git, worktree, last)).length === 0;
  if (isKnown && tree === (await treeOf(git, last)) && (await git.isAncestor(now, last))) return last;
  const message = `Current work of ${parent?.name ?? target.name}`;
  return writeInternalCommit(git, { tree, parents: [now, ...shared], message });
}
