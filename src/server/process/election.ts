import { closeSync, fstatSync, lstatSync, openSync, readlinkSync } from 'node:fs';
import { mkdir, readdir, rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { errnoOf, FREE_SPACE, SpinneyError, unlessFailing } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { lockFile } from '../../os/file-lock.ts';
import { ownPidNamespace } from '../../os/processes/pid-namespace.ts';
import { birthOf } from '../../os/processes/process.ts';
import { removeDeadSocket } from '../../os/socket-path.ts';
import {
  type Claim,
  claimNumbers,
  claimsFolder,
  folderIdOf,
  latestClaim,
  readClaim,
} from '../../protocol/connection/claim.ts';

/** Not `.lock`, which people delete from a git folder as git's leftovers. */
const LOCK_SUFFIX = '.held';

/** This process's claim to be a project's one server. */
export class Candidate {
  private lockFd?: number;
  private published?: { number: number; text: string };

  constructor(
    private readonly stateDir: string,
    readonly socket: string,
  ) {}

  /** Whether our claim's files have been deleted, wherever they had been moved to. */
  get isErased(): boolean {
    return this.lockFd !== undefined && fstatSync(this.lockFd).nlink === 0;
  }

  /**
   * Makes this process the server, unless there is one. Not every system has file locks, and taking over a stale lock
   * file is a race. So a dead server's claim is never replaced, only outnumbered: of all who try to create the next
   * number, the file system lets one succeed.
   */
  async claim(): Promise<boolean> {
    const latest = await latestClaim(this.stateDir);
    if (latest.live) return false;
    // In a copy of a repository, the claim is the original's.
    const { claim: last, number } = await readClaim(this.stateDir);
    if (number === latest.number && last?.stateDir === this.stateDir) removeDeadSocket(last.socket);
    const [folder, ours, lock] = [claimsFolder(this.stateDir), latest.number + 1, `${newId()}${LOCK_SUFFIX}`];
    try {
      await this.publish(ours, lock);
    } catch (error) {
      await rm(join(folder, lock), { force: true });
      if (errnoOf(error) === 'EEXIST') return false;
      if (errnoOf(error) === 'ENOSPC')
        throw new SpinneyError('system', `The disk that holds ${this.stateDir} is full.`, FREE_SPACE);
      throw error;
    }

    // Had we been slow enough, our number would have been free only because a later server had cleared it away.
    if (Math.max(...(await claimNumbers(this.stateDir))) !== ours) return false;
    for (const name of await readdir(folder)) {
      if (Number(name) < ours || (name.endsWith(LOCK_SUFFIX) && name !== lock))
        await rm(join(folder, name), { force: true });
    }
    return true;
  }

  /** Whose claim counts, whether or not that process lives. */
  async claimant(): Promise<'us' | 'another' | undefined> {
    if (unlessFailing(() => this.isStillLatest())) return 'us';
    const { claim } = await readClaim(this.stateDir);
    return claim && (claim.socket === this.socket ? 'us' : 'another');
  }

  /** This is asked each time that the lock is taken, so it does not wait for the thread pool. */
  private isStillLatest(): boolean {
    if (!this.published) return false;
    const { number, text } = this.published;
    const link = (at: number): string => join(claimsFolder(this.stateDir), `${at}`);
    return readlinkSync(link(number)) === text && !lstatSync(link(number + 1), { throwIfNoEntry: false });
  }

  /** The lock comes first, so that no one sees the claim without it. */
  private async publish(number: number, lock: string): Promise<void> {
    const { stateDir, socket } = this;
    const folder = claimsFolder(stateDir);
    // Not recursive: a repository that has just been deleted must not come back.
    for (const each of [stateDir, folder])
      await mkdir(each, { mode: 0o700 }).catch((error) => errnoOf(error) === 'EEXIST' || Promise.reject(error));
    const formerFd = this.lockFd;
    this.lockFd = openSync(join(folder, lock), 'wx', 0o600);
    if (formerFd !== undefined) closeSync(formerFd);
    const claim: Claim = {
      pid: process.pid,
      birth: birthOf(process.pid) ?? '',
      socket,
      stateDir,
      folderId: await folderIdOf(stateDir),
      pidNamespace: ownPidNamespace(),
      lock: (await lockFile(this.lockFd)) ? lock : undefined,
    };
    const text = JSON.stringify(claim);
    await symlink(text, join(folder, `${number}`));
    this.published = { number, text };
  }
}
