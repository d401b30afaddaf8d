import { join } from 'node:path';
import { exists, foldersOf, statIfPresent, withinAny, withoutSlash } from '../../base/files.ts';
import { walk } from '../../os/walk.ts';

// What git, if forced, would delete to write a file.

/** Whether a file or a link stands in place of one of a path's folders. */
export async function hasFileForFolder(checkout: string, path: string): Promise<boolean> {
  for (const folder of foldersOf(path).reverse())
    if ((await statIfPresent(join(checkout, folder)))?.isDirectory() === false) return true;
  return false;
}

/** Whether a folder with files in it stands at a path, or a file in place of one of its folders. */
export async function isOccupied(checkout: string, path: string): Promise<boolean> {
  if (await hasFileForFolder(checkout, path)) return true;
  if (!(await statIfPresent(join(checkout, path)))?.isDirectory()) return false;
  for await (const { stats } of walk(checkout, path)) if (!stats.isDirectory()) return true;
  return false;
}

/** Those of the `added` paths that could not be written without destroying one of a checkout's `entries`. */
export async function inTheWayAmong(checkout: string, entries: string[], added: string[]): Promise<string[]> {
  const [isInEntry, holders] = [withinAny(entries), new Set(entries.map(withoutSlash).flatMap(foldersOf))];
  const taken: string[] = [];
  for (const path of added.filter((each) => isInEntry(each) || holders.has(each)))
    if ((await hasFileForFolder(checkout, path)) || (await exists(join(checkout, path)))) taken.push(path);
  return taken;
}
