import { readlink } from 'node:fs/promises';
import { join } from 'node:path';
import { listIfPresent, orAbsent } from '../base/files.ts';
import { birthOf } from '../base/processes.ts';

/**
 * A server's claim to a project: a symbolic link in the state folder whose text is this JSON, since a link is made
 * atomically, content and all. Claims are numbered and only the highest counts (see server/election.ts). Clients
 * learn the socket from it, so they agree on one server whatever their environments say.
 */
export interface Claim {
  pid: number;
  birth: string;
  socket: string;
  /** Tells a copied repository that the claim inside it is the original's. */
  stateDir: string;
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

export function isAlive(claim: Claim): boolean {
  return birthOf(claim.pid) === claim.birth;
}

/** The highest claim's number, and the claim itself if its server is running. */
export async function latestClaim(stateDir: string): Promise<{ number: number; live?: Claim }> {
  const number = Math.max(0, ...(await claimNumbers(stateDir)));
  try {
    const claim: Claim = JSON.parse((await orAbsent(readlink(join(claimsFolder(stateDir), `${number}`)))) ?? '');
    return claim.stateDir === stateDir && isAlive(claim) ? { number, live: claim } : { number };
  } catch {
    return { number };
  }
}
