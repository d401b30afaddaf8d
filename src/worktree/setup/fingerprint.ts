import { createHash } from 'node:crypto';
import { withoutSlash } from '../../base/files.ts';
import { walk } from '../../base/walk.ts';
import type { Worktree } from '../records.ts';

export async function fingerprint(checkout: string, entry: string): Promise<string> {
  const hash = createHash('sha1');
  for await (const { path, stats } of walk(checkout, withoutSlash(entry))) {
    if (!stats.isDirectory()) hash.update(`${path}\0${stats.size}\0${stats.mtimeMs}\0${stats.mode}\0`);
  }
  return hash.digest('base64');
}

/** Whether an ignored entry is just as setup left it, so that setup could make it again. */
export async function isAsMade({ path, made }: Worktree, entry: string): Promise<boolean> {
  return Object.hasOwn(made, entry) && made[entry] === (await fingerprint(path, entry));
}
