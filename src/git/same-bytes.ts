import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { statAll } from '../base/bulk.ts';
import { asBytes } from '../base/bytes.ts';
import { orAbsent } from '../base/files.ts';
import { nonEmptyLines } from '../base/text.ts';
import type { Edit } from './changes.ts';
import { type Git, listed } from './git.ts';
import { blobId, readBlobs } from './trees.ts';

const CONVERTING = ['text', 'eol', 'crlf', 'filter', 'ident', 'working-tree-encoding'];
const MAX_GLANCED_FILES = 8;
const MAX_GLANCED_BYTES = 64 * 1024;
const MAX_TEXT_BYTES = 8 * 1024 * 1024;

/** For `--stdin-paths`, which takes a path a line. */
function quoted(path: string): string {
  return `"${path.replace(/["\\\r\n]/g, (each) => `\\${each.charCodeAt(0).toString(8).padStart(3, '0')}`)}"`;
}

/** The ids of files as they are, with no conversion. It stops at one that has gone. */
export async function rawIdsOf(git: Git, paths: string[]): Promise<string[]> {
  const input = paths.map((path) => `${quoted(path)}\n`).join('');
  return nonEmptyLines((await git.attempt(['hash-object', '--no-filters', '--stdin-paths'], { input })).stdout);
}

/** The attributes that have git convert each of these files, where there are any. */
export async function conversionsOf(git: Git, paths: string[], ...options: string[]): Promise<Map<string, string[]>> {
  const fields = (await git.run(['check-attr', ...options, '-z', '--stdin', ...CONVERTING], listed(paths))).split('\0');
  const found = new Map<string, string[]>();
  for (let at = 0; at + 2 < fields.length; at += 3) {
    const [path = '', name, value = ''] = fields.slice(at, at + 3);
    if (!['unspecified', 'unset', 'auto'].includes(value))
      found.set(path, [...(found.get(path) ?? []), `${name}=${value}`]);
  }
  return found;
}

/** Spares the usual status, with a few small edits, a git command. */
async function areSurelyChanged(checkout: string, edits: Edit[]): Promise<boolean> {
  if (edits.length > MAX_GLANCED_FILES) return false;
  const stats = await statAll(
    checkout,
    edits.map(({ path }) => path),
  );
  if (stats.some((each) => !each?.isFile() || each.size > MAX_GLANCED_BYTES)) return false;
  for (const { path, staged } of edits) {
    const bytes = await readFile(asBytes(join(checkout, path))).catch(() => undefined);
    if (!bytes || bytes.includes('\r\n') || blobId(bytes, staged.id) === staged.id) return false;
  }
  return true;
}

/**
 * Of the files that git calls modified, those that are just as it checked them out. A file that was committed before
 * its attribute was, such as `text` or LFS's filter, would now be stored differently, though no one has changed it.
 */
export async function withSameBytes(git: Git, edits: Edit[]): Promise<Edit[]> {
  if (await areSurelyChanged(git.cwd, edits)) return [];
  const conversions = await conversionsOf(
    git,
    edits.map(({ path }) => path),
  );
  const converted = edits.filter(({ path }) => conversions.has(path));
  if (converted.length === 0) return [];
  const ids = await rawIdsOf(
    git,
    converted.map(({ path }) => path),
  );
  const same = converted.filter(({ staged }, at) => staged.id === ids[at]);

  // A checkout evens out mixed line endings.
  const evened = converted.filter(
    ({ path, staged }, at) => staged.id !== ids[at] && conversions.get(path)?.includes('eol=crlf'),
  );
  const blobs = await readBlobs(
    git,
    evened.map(({ staged }) => staged.id),
    MAX_TEXT_BYTES,
  );
  for (const edit of evened) {
    const text = blobs.get(edit.staged.id)?.toString('latin1');
    if (!text?.includes('\r\n')) continue;
    const file = await orAbsent(readFile(asBytes(join(git.cwd, edit.path)), 'latin1'));
    if (file === text.replace(/\r?\n/g, '\r\n')) same.push(edit);
  }
  return same;
}
