// The spare is a commit's files and their index, checked out before anyone asks. Git does not know of it. It lies in the
// state folder, where neither `git clean` nor the project's tools look, and each change of its state is one rename.

import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { listIfPresent, orAbsent, readIfPresent } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import type { Project } from '../../base/project.ts';
import { parseOrNothing } from '../../base/state-file.ts';
import { deleteAll } from '../../os/bulk-files.ts';

const READY = 'ready';
/** What another server took, it can no longer be using. */
const TAKEN = `taken-${process.pid}-`;

const spareRecord = z.object({
  version: z.literal(1),
  commit: z.string().regex(/^[0-9a-f]+$/),
  /** A hash of all else that decided its files' bytes. */
  conditions: z.string(),
  /** When its checkout began. */
  fromMs: z.number(),
});
export type SpareRecord = z.infer<typeof spareRecord>;

export interface SpareFolder {
  path: string;
  files: string;
  index: string;
  /** Written just after its last file, so whatever has changed since is newer than this. */
  record: string;
}

export function sparesFolder({ stateDir }: Project): string {
  return join(stateDir, 'spare');
}

function spareFolder(project: Project, name: string): SpareFolder {
  const path = join(sparesFolder(project), name);
  return { path, files: join(path, 'files'), index: join(path, 'index'), record: join(path, 'spare.json') };
}

export function readySpare(project: Project): SpareFolder {
  return spareFolder(project, READY);
}

/** A place that counts as a leftover for as long as the spare is there. */
export function unreadySpare(project: Project): SpareFolder {
  return spareFolder(project, newId());
}

/** Undefined if it is missing, damaged or of another format, all of which make it useless. */
export async function readSpare({ record }: SpareFolder): Promise<SpareRecord | undefined> {
  return spareRecord.safeParse(parseOrNothing((await readIfPresent(record)) ?? '')).data;
}

/** Gives the ready spare, if there is one, to the first who asks. What `use` leaves of it is a leftover. */
export async function takeSpare<T>(project: Project, use: (spare: SpareFolder) => Promise<T>): Promise<T | undefined> {
  const taken = spareFolder(project, TAKEN + newId());
  if (!(await orAbsent(rename(readySpare(project).path, taken.path).then(() => true)))) return undefined;
  try {
    return await use(taken);
  } finally {
    await orAbsent(rename(taken.path, unreadySpare(project).path));
  }
}

/** Makes a leftover of the ready spare. */
export async function dropSpare(project: Project): Promise<void> {
  await orAbsent(rename(readySpare(project).path, unreadySpare(project).path));
}

/** Call it only while no spare is being made. `remove` may do the deleting at a lower priority. */
export async function deleteLeftovers(project: Project, remove = deleteAll): Promise<void> {
  const folder = sparesFolder(project);
  const leftovers = (await listIfPresent(folder)).filter((name) => name !== READY && !name.startsWith(TAKEN));
  if (leftovers.length > 0) await remove(folder, leftovers);
}
