import type { Stats } from 'node:fs';
import { join } from 'node:path';
import { listIfPresent, statIfPresent } from '../base/files.ts';

export interface Entry {
  /** Relative to the root of the walk. */
  path: string;
  stats: Stats;
}

/** `path` and all under it, parents first and in a stable order. Links are not followed. */
export async function* walk(
  root: string,
  path: string,
  enters: (folder: string) => boolean = () => true,
): AsyncGenerator<Entry> {
  const stats = await statIfPresent(join(root, path));
  if (!stats || (stats.isDirectory() && !enters(path))) return;
  yield { path, stats };
  if (!stats.isDirectory()) return;
  // A folder that we may not read counts as empty.
  const names = await listIfPresent(join(root, path)).catch(() => []);
  for (const name of names.sort()) yield* walk(root, join(path, name), enters);
}
