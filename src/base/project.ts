import { mkdir } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { errnoOf } from './errors.ts';
import { foldersOf } from './files.ts';

/** Where one repository keeps its parts. All paths are absolute, with links resolved. */
export interface Project {
  /** The main checkout; in a bare layout, the folder that stands in for it. */
  root: string;
  /** The git folder that all worktrees share. */
  commonDir: string;
  /** Ours, inside `commonDir`, where `git clean` cannot reach. */
  stateDir: string;
  bare: boolean;
  /** False under other version control. Then no git runs, and `commonDir` is just our state folder. */
  hasGit: boolean;
}

/** In git's folder for a linked worktree, it says that the worktree is ours. */
export const WORKTREE_MARKER = 'spinney.json';

/** Where worktrees go that must not lie inside the main checkout. */
export function folderBeside({ root }: Pick<Project, 'root'>): string {
  return `${root}-worktrees`;
}

/** Where git looks for the hooks of every checkout, unless core.hooksPath is set. */
export function hooksFolder({ commonDir }: Project): string {
  return join(commonDir, 'hooks');
}

/** It has a folder for each worktree, by its id. */
export function checkpointsFolder({ stateDir }: Project): string {
  return join(stateDir, 'store', 'checkpoints');
}

/** For files that last only as long as one operation. A starting server empties it. */
export function scratchFolder({ stateDir }: Project): string {
  return join(stateDir, 'scratch');
}

/** Makes a folder in the state folder. Unlike `mkdir -p`, it fails if the repository has moved, and leaves no ghost of it. */
export async function makeStateFolder({ commonDir }: Project, folder: string): Promise<void> {
  for (const path of foldersOf(`${relative(commonDir, folder)}/`))
    await mkdir(join(commonDir, path), { mode: 0o700 }).catch((error: unknown) => {
      if (errnoOf(error) !== 'EEXIST') throw error;
    });
}
