import { lutimes } from 'node:fs/promises';
import { join } from 'node:path';
import { asBytes } from '../../base/bytes.ts';
import { orAbsent } from '../../base/files.ts';
import { walk } from '../../os/walk.ts';
import type { Worktree } from '../store/records.ts';

/**
 * In a fresh checkout every source is newer than the ignored files that are copied in, so make builds those again. A
 * spare's files are older, so these files and folders are put back by as much.
 */
export async function ageCopies({ path: top, checkedOut }: Worktree, paths: string[]): Promise<void> {
  if (!checkedOut?.spare) return;
  const { spare, toMs } = checkedOut;
  for (const entry of paths) {
    for await (const { path, stats } of walk(top, entry)) {
      const time = (stats.mtimeMs - (toMs - spare.fromMs)) / 1000;
      if (stats.mtimeMs < toMs && time > 0) await orAbsent(lutimes(asBytes(join(top, path)), stats.atime, time));
    }
  }
}
