// What a checkpoint has left out must still be saved before a rewind overwrites it.

import { uniq } from 'es-toolkit';
import { SpinneyError } from '../../../base/errors.ts';
import { foldersOf, withinAny, withoutSlash } from '../../../base/files.ts';
import type { Git } from '../../../git/git.ts';
import { changedFiles, pathsOf } from '../../../git/trees.ts';
import type { Worktree } from '../../store/records.ts';
import type { Manifest } from '../manifest.ts';

/** The paths that a return to `to` would write, where `from` has left something out. A folder ends in a slash. */
export async function pathsAtRisk(git: Git, from: Manifest, to: Manifest): Promise<string[]> {
  if (from.leftOut.length === 0) return [];
  const written = [
    ...to.files.map(({ path, kind }) => (kind === 'folder' ? `${path}/` : path)),
    ...pathsOf(from.files.filter(({ kind }) => kind === 'none')),
    ...(await changedFiles(git, from.git.head, to.git.head)),
  ];
  const unsaved = pathsOf(from.leftOut).map(withoutSlash);
  const [isUnsaved, holders] = [withinAny(unsaved), new Set(unsaved.flatMap(foldersOf))];
  const tracked = pathsOf(from.leftOut.filter(({ isTracked }) => isTracked));
  return uniq([...tracked, ...written.filter((entry) => isUnsaved(withoutSlash(entry)) || holders.has(entry))]);
}

/** `now` was read with those paths as needed. */
export function requireSaved({ name }: Worktree, now: Manifest, atRisk: string[]): void {
  const isAtRisk = withinAny(atRisk.filter((entry) => !entry.endsWith('/')));
  const unsaved = now.leftOut.find(({ path }) => isAtRisk(withoutSlash(path)));
  if (!unsaved) return;
  const message = `${unsaved.path} in ${name} would be overwritten, and cannot be saved first: it is ${unsaved.reason}.`;
  throw new SpinneyError('kept', message, 'Nothing was changed. Move it out of the worktree, then try again.');
}
