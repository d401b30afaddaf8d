import { createHash } from 'node:crypto';
import { withoutSlash } from '../../base/files.ts';
import { walk } from '../../base/walk.ts';
import { blobId, readSmallFile } from '../../git/blobs.ts';
import type { Worktree } from '../store/records.ts';

export async function fingerprint(checkout: string, entry: string): Promise<string> {
  const hash = createHash('sha1');
  for await (const { path, stats } of walk(checkout, withoutSlash(entry))) {
    if (!stats.isDirectory()) hash.update(`${path}\0${stats.size}\0${stats.mtimeMs}\0${stats.mode}\0`);
  }
  return hash.digest('base64');
}

const MAX_DIGESTED_BYTES = 1024 * 1024;

/** The id that git would give a small file's bytes. It outlasts a rewrite, as by a stash or a rebase. */
export async function blobIdOf({ path: top, base }: Worktree, path: string): Promise<string | undefined> {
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
