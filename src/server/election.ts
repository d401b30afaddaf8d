import { mkdir, readlink, rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { errnoOf, FREE_SPACE, SpinneyError } from '../base/errors.ts';
import { orAbsent } from '../base/files.ts';
import { birthOf } from '../base/processes.ts';
import { type Claim, claimNumbers, claimsFolder, folderIdOf, latestClaim } from '../protocol/claim.ts';

/**
 * Makes this process the project's one server, unless it has one. Node has no file locks, and taking over a stale
 * lock file is a race. So a dead server's claim is never replaced, only outnumbered: of all who try to create the
 * next number, the file system lets one succeed.
 */
export async function claimProject(stateDir: string, socket: string): Promise<boolean> {
  const latest = await latestClaim(stateDir);
  if (latest.live) return false;

  const pathOf = (number: number): string => join(claimsFolder(stateDir), `${number}`);
  const ours = latest.number + 1;
  // Not recursive: a repository that has just been deleted must not come back.
  for (const folder of [stateDir, claimsFolder(stateDir)])
    await mkdir(folder, { mode: 0o700 }).catch(
      (error: unknown) => errnoOf(error) === 'EEXIST' || Promise.reject(error),
    );
  const birth = birthOf(process.pid) ?? '';
  const claim: Claim = { pid: process.pid, birth, socket, stateDir, folderId: await folderIdOf(stateDir) };
  try {
    await symlink(JSON.stringify(claim), pathOf(ours));
  } catch (error) {
    if (errnoOf(error) === 'EEXIST') return false;
    if (errnoOf(error) === 'ENOSPC')
      throw new SpinneyError('system', `The disk that holds ${stateDir} is full.`, FREE_SPACE);
    throw error;
  }

  // Had we been slow enough, our number would have been free only because a later server had cleared it away.
  const numbers = await claimNumbers(stateDir);
  if (Math.max(...numbers) !== ours) return false;
  for (const number of numbers) if (number < ours) await rm(pathOf(number), { force: true });
  return true;
}

/** Whose claim counts, whether or not that process lives. It is asked often, and so reads files only. */
export async function claimant(stateDir: string): Promise<'us' | 'another' | undefined> {
  const number = Math.max(0, ...(await claimNumbers(stateDir)));
  const text = await orAbsent(readlink(join(claimsFolder(stateDir), `${number}`)));
  if (text === undefined) return undefined;
  return (JSON.parse(text) as Claim).pid === process.pid ? 'us' : 'another';
}
