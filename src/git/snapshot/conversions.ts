import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { chunk } from 'es-toolkit';
import { asBytes } from '../../base/bytes.ts';
import { orAbsent } from '../../base/files.ts';
import { blobId, rawIdsOf, readBlobs, readSmallFile } from '../blobs.ts';
import { type Git, nulInput } from '../git.ts';
import { type Entry, pathsOf } from '../trees.ts';

const CONVERTING = ['text', 'eol', 'crlf', 'filter', 'ident', 'working-tree-encoding'];
const MAX_QUICK_CHECK_FILES = 8;
const MAX_QUICK_CHECK_BYTES = 64 * 1024;
const MAX_TEXT_BYTES = 8 * 1024 * 1024;

interface Tracked {
  path: string;
  staged: Entry;
}

/** The attributes that have git convert each of these files, where there are any. */
export async function conversionsOf(git: Git, paths: string[], ...options: string[]): Promise<Map<string, string[]>> {
  const fields = (await git.run(['check-attr', ...options, '-z', '--stdin', ...CONVERTING], nulInput(paths))).split(
    '\0',
  );
  const found = new Map<string, string[]>();
  for (const [path = '', name, value = ''] of chunk(fields.slice(0, -1), 3)) {
    if (!['unspecified', 'unset', 'auto'].includes(value))
      found.set(path, [...(found.get(path) ?? []), `${name}=${value}`]);
  }
  return found;
}

/** Spares the usual status, with a few small edits, a git command. */
async function areSurelyChanged(checkout: string, edits: Tracked[]): Promise<boolean> {
  if (edits.length > MAX_QUICK_CHECK_FILES) return false;

  for (const { path, staged } of edits) {
    const bytes = await readSmallFile(checkout, path, MAX_QUICK_CHECK_BYTES).catch(() => undefined);
    if (!bytes || bytes.includes('\r\n') || blobId(bytes, staged.id) === staged.id) return false;
  }
  return true;
}

/**
 * Of the files that git calls modified, those that are just as it checked them out. A file that was committed before
 * its attribute was, such as `text` or LFS's filter, would now be stored differently, though no one has changed it.
 */
export async function withSameBytes<T extends Tracked>(git: Git, edits: T[]): Promise<T[]> {
  if (await areSurelyChanged(git.cwd, edits)) return [];
  const conversions = await conversionsOf(git, pathsOf(edits));
  const converted = edits.filter(({ path }) => conversions.has(path));
  if (converted.length === 0) return [];
  const ids = await rawIdsOf(git, pathsOf(converted));
  const same = converted.filter(({ staged }, at) => staged.id === ids[at]);

  // A checkout evens out mixed line endings.
  const evened = converted.filter(
    ({ path, staged }, at) => staged.id !== ids[at] && conversions.get(path)?.includes('eol=crlf'),
  );
  const stagedIds = evened.map(({ staged }) => staged.id);
  const blobs = await readBlobs(git, stagedIds, MAX_TEXT_BYTES);
  for (const edit of evened) {
    const text = blobs.get(edit.staged.id)?.toString('latin1');
    if (!text?.includes('\r\n')) continue;
    const file = await orAbsent(readFile(asBytes(join(git.cwd, edit.path)), 'latin1'));
    if (file === text.replace(/\r?\n/g, '\r\n')) same.push(edit);
  }
  return same;
}
