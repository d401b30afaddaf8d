import { isWithin } from '../../base/files.ts';
import { branchRef } from '../../git/refs.ts';
import type { Worktree } from '../../worktree/store/records.ts';

const OF_ALL_CHECKOUTS = ['refs/remotes', 'packed-refs', 'reftable', 'info', 'config'];

/** Whether a change at this path in the git folder can alter a checkout's status. A folder stands for all under it. */
export function concerns(path: string, branches: string[], worktree?: Pick<Worktree, 'adminId'>): boolean {
  const own = worktree ? [`worktrees/${worktree.adminId}`] : ['HEAD', 'index'];
  const places = [...own, ...branches.map(branchRef), ...OF_ALL_CHECKOUTS];
  return places.some((place) => isWithin(path, place) || isWithin(place, path));
}

/** Whether a change at this path in the git folder can mean that a worktree has come, gone or changed hands. */
export function changesWorktreeList(path: string): boolean {
  return /^worktrees(\/[^/]+(\/(gitdir|HEAD|locked|spinney\.json))?)?$/.test(path);
}
