import { readlink, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { listIfPresent, orAbsent, statIfPresent } from '../../base/files.ts';
import { isLocked } from '../../os/file-lock.ts';
import { ownPidNamespace } from '../../os/processes/pid-namespace.ts';
import { birthOf, bootOf, isRunning, ownBoot } from '../../os/processes/process.ts';
import { probeSocket } from '../../os/socket-path.ts';

/** How often a server touches its heartbeat file. */
export const HEARTBEAT_MS = 15_000;
/** Two beats are missed before a server counts as dead. */
export const SILENCE_MS = 2 * HEARTBEAT_MS + 5000;
/** How soon a server makes a deleted socket again. */
export const SOCKET_CHECK_MS = 3000;

/**
 * A server's claim to a project: a symbolic link in the state folder whose text is this JSON, since a link is made
 * atomically, content and all. Claims are numbered and only the highest counts (see server/process/election.ts). Clients
 * learn the socket from it, so they agree on one server whatever their environments say.
 */
export interface Claim {
  pid: number;
  birth: string;
  socket: string;
  stateDir: string;
  /** Stays the same when the repository is moved. In a copy it differs, and the claim is the original's. */
  folderId: string;
  /** Where `pid` means this server. Earlier releases left out this and the next. */
  pidNamespace?: string;
  /** A file beside the claim, locked for as long as the server lives. */
  lock?: string;
}

export interface LiveClaim extends Claim {
  /** Its process can be seen and signalled from here. */
  isNear: boolean;
  /** The time of its last heartbeat, if nothing else says that it lives. */
  beatMs?: number;
}

export function claimsFolder(stateDir: string): string {
  return join(stateDir, 'server');
}

export function logFile(stateDir: string): string {
  return join(stateDir, 'server.log');
}

/** A server that leaves in order removes it. */
export function heartbeatFile(stateDir: string): string {
  return join(stateDir, 'running.json');
}

export async function claimNumbers(stateDir: string): Promise<number[]> {
  return (await listIfPresent(claimsFolder(stateDir))).map(Number).filter(Number.isInteger);
}

export async function folderIdOf(stateDir: string): Promise<string> {
  const { dev, ino } = await stat(stateDir, { bigint: true });
  return `${dev}:${ino}`;
}

/** Whether its server runs, and its id means that very process here. */
export function canSignal({ pid, birth, pidNamespace }: Claim): boolean {
  const ours = ownPidNamespace();
  return ours !== undefined && (pidNamespace ?? ours) === ours && birthOf(pid) === birth;
}

/** Takes the surest sign that there is. A process that cannot be seen may still run, in another namespace. */
async function ifAlive(claim: Claim, stateDir: string): Promise<LiveClaim | undefined> {
  const isSameFolder = claim.folderId === (await folderIdOf(stateDir));
  const isSameBoot = bootOf(claim.birth) === ownBoot();
  // A copy of the repository. A folder that another machine shares with us looks like one, but its heart beats.
  if (!isSameFolder && claim.stateDir !== stateDir && isSameBoot) return undefined;
  if (canSignal(claim)) return { ...claim, isNear: true };
  if (claim.pidNamespace && claim.pidNamespace === ownPidNamespace() && !isRunning(claim.pid)) return undefined;

  const distant = { ...claim, isNear: false };
  const isHeld = claim.lock ? await isLocked(join(claimsFolder(stateDir), claim.lock)) : undefined;
  if (isHeld) return distant;
  // Some ways of sharing a folder do not share its locks.
  if (isHeld === false && isSameFolder) return undefined;

  const answer = await probeSocket(claim.socket);
  if (answer === 'listening') return distant;
  if (answer === 'ECONNREFUSED' && isSameBoot) return undefined;

  const beatMs = (await statIfPresent(heartbeatFile(stateDir)))?.mtimeMs;
  return beatMs && Math.abs(Date.now() - beatMs) < SILENCE_MS ? { ...distant, beatMs } : undefined;
}

/** The highest claim's number, and the claim itself unless it is missing or damaged. */
export async function readClaim(stateDir: string): Promise<{ number: number; claim?: Claim }> {
  const number = Math.max(0, ...(await claimNumbers(stateDir)));
  try {
    const claim: Claim = JSON.parse(await readlink(join(claimsFolder(stateDir), `${number}`)));
    return [claim.birth, claim.socket].every((field) => typeof field === 'string') ? { number, claim } : { number };
  } catch {
    return { number };
  }
}

/** The highest claim's number, and the claim itself if its server is running. */
export async function latestClaim(stateDir: string): Promise<{ number: number; live?: LiveClaim }> {
  const { number, claim } = await readClaim(stateDir);
  return { number, live: claim && (await orAbsent(ifAlive(claim, stateDir))) };
}
