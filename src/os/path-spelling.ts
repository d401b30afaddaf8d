import { realpath } from 'node:fs/promises';

/**
 * A path from git, spelt as the disk has it. On macOS git composes accents, and Finder stores them apart, so one
 * folder has two names. No link is resolved on the way.
 */
export async function asOnDisk(path: string): Promise<string> {
  if (/^[ -~]*$/.test(path)) return path;
  const real = await realpath(path).catch(() => path);
  return real.normalize() === path.normalize() ? real : path;
}
