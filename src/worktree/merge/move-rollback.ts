import type { Stats } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { partition } from 'es-toolkit';
import * as z from 'zod';
import { asBytes } from '../../base/bytes.ts';
import { statIfPresent } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { StateFile } from '../../base/state-file.ts';
import { type Git, nulInput } from '../../git/git.ts';
import { withScratchIndex } from '../../git/index-file.ts';
import { readChanges } from '../../git/snapshot/changes.ts';
import { changedFiles, pathsOf } from '../../git/trees.ts';
import { statAll } from '../../os/bulk-files.ts';
import { uncommitted } from '../store/records.ts';
import { isOccupied } from './files-in-the-way.ts';

// A fast-forward writes the files first and the branch last, so a locked ref, a failing filter, a full disk or a kill
// leaves the checkout half merged. This file notes what a move will write, and puts that back.

const moveRecord = z.looseObject({
  target: z.string(),
  expected: z.string().optional(),
  commit: z.string(),
  isBack: z.boolean(),
  /** Uncommitted work that makes way for it, or that an undo brings back. */
  replaced: uncommitted.optional(),
  /** Each file that it is to write in the target's checkout, and how that was before. */
  files: z.array(z.tuple([z.string(), z.string()])),
});

/** The move of a target that git is making, kept on disk in case the server is killed. There is one at a time. */
export type MoveRecord = z.infer<typeof moveRecord>;

const MOVE_FILE = 'move.json';
const format = { version: 1, schema: z.looseObject({ move: moveRecord.optional() }) };

export function openMoveFile({ stateDir }: Project): Promise<StateFile<{ move?: MoveRecord }>> {
  return StateFile.open(join(stateDir, MOVE_FILE), format);
}

export function forgetMove({ stateDir }: Project): Promise<void> {
  return rm(join(stateDir, MOVE_FILE), { force: true });
}

function fingerprint(stats?: Stats): string {
  // A folder's times change with whatever is done inside it.
  return !stats || stats.isDirectory() ? '' : [stats.ino, stats.size, stats.ctimeMs].join();
}

/** Call this before a move, with the paths that it changes, for `rollBackMove`. */
export async function fingerprintsOf(git: Git, paths: string[]): Promise<MoveRecord['files']> {
  const stats = await statAll(git.cwd, paths);
  return paths.map((path, at) => [path, fingerprint(stats[at])]);
}

/** Puts back what a move to `commit` wrote, and gives the files that it could not. */
export async function rollBackMove(project: Project, git: Git, move: MoveRecord): Promise<string[]> {
  const { commit, files: before } = move;
  const paths = before.map(([path]) => path);
  const now = new Map(await fingerprintsOf(git, paths));
  const touched = before.filter(([path, print]) => now.get(path) !== print).map(([path]) => path);
  if (touched.length === 0) return [];

  // Git writes nothing if any of these files has an edit. One that now holds anything but the merged text was
  // saved by the user meanwhile, and is theirs. Git makes a file before it fills it, so an empty one is not.
  const notAsMerged = await withScratchIndex(project, git, async (scratch) => {
    await scratch.run(['read-tree', commit]);
    return new Set(pathsOf((await readChanges(scratch)).edited.filter((edit) => edit.unstaged)));
  });
  const differing = async (filter: string): Promise<Set<string>> =>
    new Set(await changedFiles(git, 'HEAD', commit, `--diff-filter=${filter}`));
  const [added, deleted] = await Promise.all([differing('A'), differing('D')]);
  const written: string[] = [];
  for (const path of touched) {
    const isBlank = now.get(path) === '' || (await statIfPresent(join(git.cwd, path)))?.size === 0;
    if (isBlank || !(notAsMerged.has(path) || deleted.has(path))) written.push(path);
  }
  if (written.length === 0) return [];

  const reset = ['reset', '--quiet', '--pathspec-from-file=-', '--pathspec-file-nul', 'HEAD'];
  await git.with({ GIT_LITERAL_PATHSPECS: '1' }).attempt(reset, nulInput(written));
  const [toDelete, toRestore] = partition(written, (path) => added.has(path));
  for (const path of toDelete) await rm(asBytes(join(git.cwd, path)), { force: true }).catch(() => {});
  const ours = new Set(written);
  // One at a time, since a filter that fails ends the whole command.
  for (const path of toRestore) {
    if (await isOccupied(git.cwd, path)) ours.delete(path);
    else await git.attempt(['checkout-index', '--force', '--index', '-z', '--stdin'], nulInput([path]));
  }
  const { edited, untracked } = await readChanges(git);
  return [...pathsOf(edited), ...untracked].filter((path) => ours.has(path));
}
