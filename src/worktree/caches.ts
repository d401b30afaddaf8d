import { basename, join } from 'node:path';
import { exists } from '../base/files.ts';

/** Only what a tool makes again by itself. `dist` and `build` are not here: people keep other things in them. */
const CACHE_FOLDERS = new Set([
  'node_modules',
  '__pycache__',
  '.pytest_cache',
  '.mypy_cache',
  '.ruff_cache',
  '.tox',
  '.venv',
  '.direnv',
  '.gradle',
  '.next',
  '.nuxt',
  '.turbo',
  '.parcel-cache',
]);
const CACHE_FILE = /^\.DS_Store$|^\.eslintcache$|\.pyc$|\.tsbuildinfo$/;
/** The standard mark of a cache folder, which cargo and others write. */
const CACHE_MARK = 'CACHEDIR.TAG';

/** Whether an ignored entry, as git lists it, can go without being missed. */
export async function isCache(checkout: string, entry: string): Promise<boolean> {
  const folders = entry.split('/').slice(0, -1);
  if (folders.some((folder) => CACHE_FOLDERS.has(folder))) return true;
  if (!entry.endsWith('/')) return CACHE_FILE.test(basename(entry));
  return exists(join(checkout, entry, CACHE_MARK));
}
