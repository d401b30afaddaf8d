import type { StatsFs } from 'node:fs';
import { statfs } from 'node:fs/promises';
import { clamp } from 'es-toolkit';

/** A tenth of a disk should stay free, within these bounds. */
const RESERVE = { share: 0.1, minBytes: 500e6, maxBytes: 10e9 };

export function lacksRoom({ bsize, blocks, bavail, files, ffree }: Omit<StatsFs, 'type' | 'bfree'>): boolean {
  const { share, minBytes, maxBytes } = RESERVE;
  // Many small files can use up the inodes first. A disk with no limit on those reports none of either.
  return bavail * bsize < clamp(blocks * bsize * share, minBytes, maxBytes) || ffree < files * share;
}

/** Whether the disk that holds this path has no room for what only saves time. */
export async function isNearlyFull(path: string): Promise<boolean> {
  return lacksRoom(await statfs(path));
}
