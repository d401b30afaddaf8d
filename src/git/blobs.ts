import { createHash } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { uniq } from 'es-toolkit';
import { asBytes, fromBytes } from '../base/bytes.ts';
import { saysOutOfSpace } from '../base/errors.ts';
import { isReadable, orAbsent } from '../base/files.ts';
import { newId } from '../base/ids.ts';
import { nonEmptyLines } from '../base/text.ts';
import { statAll } from '../os/bulk-files.ts';
import { type Git, gitFailure, lineInput } from './git.ts';

/** As for a diff, a larger file is not looked at line by line. */
const MAX_TEXT_BYTES = 8 * 1024 * 1024;
/** `git merge-file` exits with its number of conflicts, up to this. */
const MAX_CONFLICTS = 127;

/** The size of each of these objects that is a blob in the repository, by its id. */
export async function blobSizes(git: Git, ids: string[]): Promise<Map<string, number>> {
  const rows = ids.length === 0 ? [] : await git.rows(['cat-file', '--batch-check'], ' ', lineInput(uniq(ids)));
  return new Map(rows.filter(([, type]) => type === 'blob').map(([id = '', , size]) => [id, Number(size)]));
}

/** The content of each blob, by its id. Those larger than `maxBytes` are left out. */
export async function readBlobs(git: Git, ids: string[], maxBytes: number): Promise<Map<string, Buffer>> {
  const blobs = new Map<string, Buffer>();
  const small = [...(await blobSizes(git, ids))].filter(([, size]) => size <= maxBytes);
  if (small.length === 0) return blobs;
  const output = Buffer.from(asBytes(await git.run(['cat-file', '--batch'], lineInput(small.map(([id]) => id)))));
  let at = 0;
  for (const [id, size] of small) {
    const start = output.indexOf('\n', at) + 1;
    at = start + size + 1;
    blobs.set(id, output.subarray(start, at - 1));
  }
  return blobs;
}

/** Undefined for a blob that is binary or very large. */
export async function readText(git: Git, id: string): Promise<Buffer | undefined> {
  const bytes = (await readBlobs(git, [id], MAX_TEXT_BYTES)).get(id);
  return bytes?.includes(0) ? undefined : bytes;
}

export function writeBlob(git: Git, bytes: Buffer): Promise<string> {
  return git.run(['hash-object', '-w', '--no-filters', '--stdin'], { input: fromBytes(bytes) });
}

/** A three-way merge by lines, made in `folder`. Undefined for a conflict, unless `theirsWins` settles it. */
export async function mergeBlobs(
  git: Git,
  folder: string,
  { ours, base, theirs }: Record<'ours' | 'base' | 'theirs', string>,
  theirsWins = false,
): Promise<string | undefined> {
  if (ours === base || ours === theirs) return theirs;
  if (theirs === base) return ours;
  const files: string[] = [];
  for (const id of [ours, base, theirs]) {
    const [text, file] = [await readText(git, id), join(folder, newId())];
    if (!text) return undefined;
    await writeFile(file, text, { mode: 0o600 });
    files.push(file);
  }
  const args = ['merge-file', '--stdout', ...(theirsWins ? ['--theirs'] : []), ...files];
  const result = await git.attempt(args);
  if (result.exitCode === null || result.exitCode > MAX_CONFLICTS) throw gitFailure(args, result);
  return result.exitCode === 0 ? writeBlob(git, Buffer.from(asBytes(result.stdout))) : undefined;
}

/** The bytes of a plain file in a checkout. Undefined for anything else, and for one larger than `maxBytes`. */
export async function readSmallFile(checkout: string, path: string, maxBytes: number): Promise<Buffer | undefined> {
  const [stats] = await statAll(checkout, [path]);
  return stats?.isFile() && stats.size <= maxBytes ? orAbsent(readFile(asBytes(join(checkout, path)))) : undefined;
}

/** The id that these bytes have as a blob, in a repository whose ids are `like` this one. */
export function blobId(bytes: Buffer, like: string): string {
  const hash = createHash(like.length > 40 ? 'sha256' : 'sha1');
  return hash.update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
}

/** By SHA-1 or SHA-256. */
export function isEmptyBlob(id: string): boolean {
  return id.startsWith('e69de29bb2d1d6434b8b') || id.startsWith('473a0f4c3be8a93681a2');
}

/** For `--stdin-paths`, which takes a path a line. */
function quoted(path: string): string {
  return `"${path.replace(/["\\\r\n]/g, (each) => `\\${each.charCodeAt(0).toString(8).padStart(3, '0')}`)}"`;
}

/** The ids of files as they are, with no conversion. It stops at one that has gone. */
export async function rawIdsOf(git: Git, paths: string[]): Promise<string[]> {
  const { stdout } = await git.attempt(['hash-object', '--no-filters', '--stdin-paths'], lineInput(paths.map(quoted)));
  return nonEmptyLines(stdout);
}

/** Writes files as blobs with no conversion, and returns their ids by path. One that cannot be read is passed over. */
export async function writeRawBlobs(git: Git, paths: string[]): Promise<Map<string, string>> {
  const args = ['hash-object', '-w', '--no-filters', '--stdin-paths'];
  const written = new Map<string, string>();
  for (let rest = paths; rest.length > 0; ) {
    const result = await git.attempt(args, lineInput(rest.map(quoted)));
    if (saysOutOfSpace(result.stderr) || result.exitCode === null) throw gitFailure(args, result);
    const ids = nonEmptyLines(result.stdout);
    for (const [at, id] of ids.entries()) written.set(rest[at] ?? '', id);
    // It stops at such a file, and there may be thousands.
    rest = rest.slice(ids.length + 1).filter((path) => isReadable(join(git.cwd, path)));
  }
  return written;
}
