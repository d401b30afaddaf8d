import { basename, dirname, join, relative } from 'node:path';
import { flatMapAsync, once } from 'es-toolkit';
import { exists, foldersOf, listIfPresent, readIfPresent } from '../../base/files.ts';
import type { Index } from '../../git/index-file.ts';
import { statAll } from '../../os/bulk-files.ts';
import { isAsSetupLeftIt } from '../setup/copies.ts';
import type { Worktree } from '../store/records.ts';

/** Only what a tool makes again by itself. `dist` and `build` are not here: people keep other things in them. */
const CACHE_FOLDERS = new Set([
  ...['__pycache__', '.pytest_cache', '.mypy_cache', '.ruff_cache', '.tox'],
  ...['.direnv', '.gradle', '.next', '.nuxt', '.turbo', '.parcel-cache'],
]);
/** Where npm and yarn list what they have installed, also for a workspace's members. */
const INSTALL_LISTS = ['.package-lock.json', '.yarn-integrity', '.yarn-state.yml'];
/** People also make these by hand, as fixtures. Below the top of a checkout, an installer must have left its mark. */
const INSTALL_MARKS = new Map([
  ['node_modules', [...INSTALL_LISTS, '.modules.yaml', '.bin', '.cache', '.vite']],
  ['.venv', ['pyvenv.cfg']],
]);
const CACHE_FILE = /^\.DS_Store$|^\.eslintcache$|\.pyc$|\.tsbuildinfo$/;
/** The standard mark of a cache folder, which cargo and others write. */
const CACHE_MARK = 'CACHEDIR.TAG';

async function isInstall(checkout: string, folder: string, marks: string[]): Promise<boolean> {
  if (!folder.includes('/')) return true;
  const names = await listIfPresent(join(checkout, folder)).catch(() => undefined);
  if (!names) return false;
  if (marks.some((mark) => names.includes(mark))) return true;
  // pnpm gives a member only links, and folders of links for a scope.
  const below = await flatMapAsync(names, async (name) =>
    name.startsWith('@')
      ? (await listIfPresent(join(checkout, folder, name))).map((each) => `${name}/${each}`)
      : [name],
  );
  if ((await statAll(join(checkout, folder), below)).every((stats) => stats?.isSymbolicLink())) return true;
  for (const top of ['', ...foldersOf(dirname(folder))])
    for (const list of INSTALL_LISTS)
      if ((await readIfPresent(join(checkout, top, 'node_modules', list)))?.includes(`"${relative(top, folder)}`))
        return true;
  return false;
}

/**
 * Whether an ignored entry, as git lists it, can go without being missed. A folder in which git tracks files is the
 * project's own, whatever it is called.
 */
export async function isCache(
  checkout: string,
  entry: string,
  holdsTracked: (folder: string) => boolean | Promise<boolean> = () => false,
): Promise<boolean> {
  for (const folder of foldersOf(entry)) {
    const marks = INSTALL_MARKS.get(basename(folder));
    if (!marks && !CACHE_FOLDERS.has(basename(folder))) continue;
    // Git lists a folder as a whole only if it tracks nothing there.
    if (entry !== `${folder}/` && (await holdsTracked(folder))) continue;
    if (!marks || (await isInstall(checkout, folder, marks))) return true;
  }
  if (!entry.endsWith('/')) return CACHE_FILE.test(basename(entry));
  return exists(join(checkout, entry, CACHE_MARK));
}

/** The folders in which git tracks files. A lone .gitignore or .gitkeep only keeps its folder. */
export function holdersIn({ paths }: Index): Set<string> {
  return new Set(paths.filter((path) => !basename(path).startsWith('.git')).flatMap(foldersOf));
}

/** A worktree's ignored entries: caches, what is as setup left it, and the rest, which is work. */
type Ignored = Record<'caches' | 'made' | 'work', string[]>;

export async function sortIgnored(worktree: Worktree, entries: string[], index: Index): Promise<Ignored> {
  const sorted: Ignored = { caches: [], made: [], work: [] };
  const holders = once(() => holdersIn(index));
  const holdsTracked = (folder: string): boolean => holders().has(folder);
  for (const entry of entries) {
    if (await isCache(worktree.path, entry, holdsTracked)) sorted.caches.push(entry);
    else sorted[(await isAsSetupLeftIt(worktree, entry)) ? 'made' : 'work'].push(entry);
  }
  return sorted;
}
