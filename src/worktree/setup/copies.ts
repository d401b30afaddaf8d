import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { chmod, copyFile, lstat, mkdir, readFile, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { attemptAsync, difference, filterAsync } from 'es-toolkit';
import { asBytes } from '../../base/bytes.ts';
import { exists, isWithin, orAbsent, statIfPresent, withoutSlash } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import { blobId, readSmallFile } from '../../git/blobs.ts';
import { copyTree } from '../../os/bulk-files.ts';
import { walk } from '../../os/walk.ts';
import { type Relocate, relocator } from '../environment/relocate.ts';
import type { Repository } from '../repository.ts';
import { updateWorktree } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { MANAGER_CONFIGS } from './package-managers.ts';

// Copies of the main checkout's .env files and tools' configs. Each follows its original until it is edited.

const MAX_DIGESTED_BYTES = 1024 * 1024;
/** Settings, scripts and a venv's launchers are small. A larger file is data, and is copied as it is. */
const MAX_RELOCATED_BYTES = 1024 * 1024;

/** What a tool reads beside a project, and people keep out of git. Without it, the tool silently uses its defaults. */
const TOOL_CONFIGS = [
  ...MANAGER_CONFIGS,
  ...['.dev.vars', '.flaskenv'],
  ...['gradle.properties', 'local.properties', '.mvn/maven.config', '.mvn/settings.xml'],
  ...['nuget.config', 'NuGet.config', 'NuGet.Config', 'CMakeUserPresets.json', 'user.bazelrc', '.bazelrc.user'],
  ...['.tool-versions', 'mise.toml', '.mise.toml', 'mise.local.toml', '.mise.local.toml', 'lefthook-local.yml'],
  ...['compose', 'docker-compose'].flatMap((name) => [`${name}.override.yaml`, `${name}.override.yml`]),
];

export function isEnvFile(entry: string): boolean {
  return !entry.endsWith('/') && basename(entry).startsWith('.env');
}

/** The tools' configs that an entry of git's is, or as a folder may hold. */
export function toolConfigsAt(entry: string): string[] {
  if (!entry.endsWith('/')) return TOOL_CONFIGS.some((config) => `/${entry}`.endsWith(`/${config}`)) ? [entry] : [];
  const folder = `${basename(entry)}/`;
  return TOOL_CONFIGS.filter((config) => config.startsWith(folder)).map((config) => entry + basename(config));
}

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
  await updateWorktree(repository, worktree, { links: difference(worktree.links, fresh) });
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

/** What `unlink` made of links, and no one has edited since. */
export function untouchedUnlinked({ path: top, unlinked }: Worktree): Promise<string[]> {
  return filterAsync(Object.keys(unlinked), async (path) => (await fingerprint(top, path)) === unlinked[path]);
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
  const unlinked: Worktree['unlinked'] = {};
  // File by file, since setup may yet add links to such a folder.
  for (const top of await untouchedUnlinked(original))
    for await (const { path, stats } of walk(fork.path, top))
      if (!stats.isDirectory()) unlinked[path] = await fingerprint(fork.path, path);
  await updateWorktree(repository, fork, { copies, unlinked });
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

export async function fingerprint(checkout: string, entry: string): Promise<string> {
  const hash = createHash('sha1');
  for await (const { path, stats } of walk(checkout, withoutSlash(entry))) {
    if (!stats.isDirectory()) hash.update(`${path}\0${stats.size}\0${stats.mtimeMs}\0${stats.mode}\0`);
  }
  return hash.digest('base64');
}

/** The id that git would give a small file's bytes. It outlasts a rewrite, as by a stash or a rebase. */
async function blobIdOf({ path: top, base }: Worktree, path: string): Promise<string | undefined> {
  const bytes = await readSmallFile(top, path, MAX_DIGESTED_BYTES);
  return bytes && blobId(bytes, base);
}

/** What tells later whether a copy is still as it came. */
export async function fingerprintsOf(worktree: Worktree, path: string): Promise<{ print: string; blob?: string }> {
  return { print: await fingerprint(worktree.path, path), blob: await blobIdOf(worktree, path) };
}

/** Whether an ignored entry is just as setup left it, so that setup could make it again. */
export async function isAsSetupLeftIt({ path, made }: Worktree, entry: string): Promise<boolean> {
  return Object.hasOwn(made, entry) && made[entry] === (await fingerprint(path, entry));
}

/** Copies a file so that where it named the main checkout, it names the worktree. */
export async function copyRelocated(from: string, to: string, relocate: Relocate): Promise<void> {
  const { size, mode } = await lstat(asBytes(from));
  const bytes = size <= MAX_RELOCATED_BYTES ? await readFile(asBytes(from)) : undefined;
  const text = bytes && isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : '';
  const relocated = relocate(text);
  // Node's own copy takes only names that are UTF-8.
  if (relocated === text) return from.isWellFormed() ? copyTree(from, to) : copyFile(asBytes(from), asBytes(to));
  await writeFile(asBytes(to), relocated, { mode, flag: 'wx' });
  await chmod(asBytes(to), mode);
}

/** Makes room for a new entry in a worktree. False if one is there, or a tracked link would lead the write outside. */
export async function canPlace(worktree: string, path: string): Promise<boolean> {
  if (await exists(join(worktree, path))) return false;
  let parent = dirname(join(worktree, path));
  while (!(await exists(parent))) parent = dirname(parent);
  if (!isWithin((await orAbsent(realpath(asBytes(parent)))) ?? '', worktree)) return false;
  const [failure] = await attemptAsync(() => mkdir(asBytes(dirname(join(worktree, path))), { recursive: true }));
  return !failure;
}
