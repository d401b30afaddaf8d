import { realpath, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { exists, statIfPresent } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import { type Relocate, relocator } from '../environment/relocate.ts';
import type { Repository } from '../repository.ts';
import { updateWorktree } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { canPlace, copyRelocated } from './copy-file.ts';
import { blobIdOf, fingerprint, fingerprintsOf } from './fingerprint.ts';

// Copies of the main checkout's .env files and tools' configs. Each follows its original until it is edited.

/** Changes when a copy would. Undefined unless the original is a file, or a link to one. */
async function stampOf({ project }: Repository, worktree: Worktree, path: string): Promise<string | undefined> {
  const stats = await stat(join(project.root, path)).catch(() => undefined);
  return stats?.isFile() ? [stats.ino, stats.size, stats.mtimeMs, stats.mode, worktree.path].join() : undefined;
}

function relocatorFor(repository: Repository, worktree: Worktree, path: string): Relocate {
  const relocate = relocator(repository, worktree);
  if (basename(path) !== 'go.work') return relocate;
  // Its whole purpose is often to name a module beside the project.
  const folder = join(repository.project.root, dirname(path));
  return (text) => relocate(text.replace(/(?<=\s)\.\.\/\S+/g, (relative) => JSON.stringify(join(folder, relative))));
}

/** `expected` is the fingerprint of what the copy replaces. If that changes meanwhile, it stays. */
async function writeCopy(repository: Repository, worktree: Worktree, path: string, expected: string): Promise<void> {
  const original = await stampOf(repository, worktree, path);
  const [place, draft] = [join(worktree.path, path), join(worktree.path, `${path}.${newId()}`)];
  if (!original) return;
  try {
    // Never a link: a write would go through it to the user's own file.
    const source = await realpath(join(repository.project.root, path));
    await copyRelocated(source, draft, relocatorFor(repository, worktree, path));
    if ((await fingerprint(worktree.path, path)) !== expected) return;
    await rename(draft, place);
  } finally {
    await rm(draft, { force: true });
  }
  worktree.copies = { ...worktree.copies, [path]: { ...(await fingerprintsOf(worktree, path)), original } };
}

/** To be saved before the files are written: a secret that we did not know to be a copy could be merged. */
export function withUnwrittenCopies({ copies }: Worktree, paths: string[]): Worktree['copies'] {
  return { ...copies, ...Object.fromEntries(paths.map((path) => [path, { print: '', original: null }])) };
}

/** Copies those of these paths that the worktree lacks, or has only a link at that is `replaceable`. */
export async function makeCopies(
  repository: Repository,
  worktree: Worktree,
  paths: string[],
  replaceable: string[] = [],
): Promise<void> {
  const fresh: string[] = [];
  for (const path of paths) {
    const isFile = (await stampOf(repository, worktree, path)) !== undefined;
    if (isFile && (replaceable.includes(path) || (await canPlace(worktree.path, path)))) fresh.push(path);
  }
  if (fresh.length === 0) return;
  await updateWorktree(repository, worktree, { copies: withUnwrittenCopies(worktree, fresh) });
  for (const path of fresh) await writeCopy(repository, worktree, path, await fingerprint(worktree.path, path));
  await updateWorktree(repository, worktree, { links: worktree.links.filter((link) => !fresh.includes(link)) });
}

export async function sortCopies(worktree: Worktree): Promise<{ untouched: string[]; edited: string[] }> {
  const sorted: { untouched: string[]; edited: string[] } = { untouched: [], edited: [] };
  for (const [path, { print, blob }] of Object.entries(worktree.copies)) {
    const isSame =
      (await fingerprint(worktree.path, path)) === print || (blob && (await blobIdOf(worktree, path)) === blob);
    sorted[isSame ? 'untouched' : 'edited'].push(path);
  }
  return sorted;
}

/** A fork gets the edited copies. Those that were committed are in its checkout too, and must not land from there either. */
export async function inheritCopies(repository: Repository, original: Worktree, fork: Worktree): Promise<void> {
  const { untouched, edited } = await sortCopies(original);
  const copies: Worktree['copies'] = {};
  for (const path of untouched) {
    if (await exists(join(fork.path, path))) copies[path] = { ...(await fingerprintsOf(fork, path)), original: null };
  }
  for (const path of edited) {
    const isFile = (await statIfPresent(join(original.path, path)))?.isFile();
    if (!isFile || !(await canPlace(fork.path, path))) continue;
    await copyRelocated(join(original.path, path), join(fork.path, path), relocator(repository, fork));
    copies[path] = { print: '', blob: original.copies[path]?.blob, original: null };
  }
  if (Object.keys(copies).length > 0) await updateWorktree(repository, fork, { copies });
}

/** The untouched copies whose originals have changed. One whose original is gone may be the last, and stays. */
export async function staleCopies(repository: Repository, worktree: Worktree): Promise<string[]> {
  const stale: string[] = [];
  for (const [path, { print, original: was }] of Object.entries(worktree.copies)) {
    const is = was && (await stampOf(repository, worktree, path));
    if (is && is !== was && (await fingerprint(worktree.path, path)) === print) stale.push(path);
  }
  return stale;
}

/** Claim the worktree first, so that no removal sees a copy and its record disagree. */
export async function refreshCopies(repository: Repository, worktree: Worktree): Promise<void> {
  const stale = await staleCopies(repository, worktree);
  for (const path of stale) await writeCopy(repository, worktree, path, worktree.copies[path]?.print ?? '');
  if (stale.length > 0) await updateWorktree(repository, worktree, {});
}
