import { readlink, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { listIfPresent, orAbsent } from '../base/files.ts';
import { isStillRunning } from '../base/processes.ts';

/**
 * A server's claim to a project: a symbolic link in the state folder whose text is this JSON, since a link is made
 * atomically, content and all. Claims are numbered and only the highest counts (see server/election.ts). Clients
 * learn the socket from it, so they agree on one server whatever their environments say.
 */
export interface Claim {
  pid: number;
  birth: string;
  socket: string;
  stateDir: string;
  /** Stays the same when the repository is moved. In a copy it differs, and the claim is the original's. */
  folderId: string;
}

export function claimsFolder(stateDir: string): string {
  return join(stateDir, 'server');
}

export function logFile(stateDir: string): string {
  return join(stateDir, 'server.log');
}

export async function claimNumbers(stateDir: string): Promise<number[]> {
  return (await listIfPresent(claimsFolder(stateDir))).map(Number).filter(Number.isInteger);
}

export async function folderIdOf(stateDir: string): Promise<string> {
  const { dev, ino } = await stat(stateDir, { bigint: true });
  return `${dev}:${ino}`;
}

export function isAlive(claim: Claim): boolean {
  return isStillRunning(claim.pid, claim.birth);
}

/** The highest claim's number, and the claim itself if its server is running. */
export async function latestClaim(stateDir: string): Promise<{ number: number; live?: Claim }> {
  const number = Math.max(0, ...(await claimNumbers(stateDir)));
  try {
    const claim: Claim = JSON.parse((await orAbsent(readlink(join(claimsFolder(stateDir), `${number}`)))) ?? '');
    const isOurs = claim.stateDir === stateDir || claim.folderId === (await folderIdOf(stateDir));
    return isOurs && isAlive(claim) ? { number, live: claim } : { number };
  } catch {
    return { number };
  }
}
