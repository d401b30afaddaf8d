import { dirname, join } from 'node:path';
import { statIfPresent } from '../base/files.ts';
import { walk } from '../base/walk.ts';

/** Whether a folder with files in it stands at a path, or a file in place of one of its folders. Git, if forced, deletes those. */
export async function isOccupied(checkout: string, path: string): Promise<boolean> {
  for (let folder = dirname(path); folder !== '.'; folder = dirname(folder)) {
    if ((await statIfPresent(join(checkout, folder)))?.isDirectory() === false) return true;
  }
  if (!(await statIfPresent(join(checkout, path)))?.isDirectory()) return false;
  for await (const { stats } of walk(checkout, path)) if (!stats.isDirectory()) return true;
  return false;
}
