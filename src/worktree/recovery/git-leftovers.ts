import { readdir, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { isWithin, orAbsent, statIfPresent } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { type GitProcess, listGitProcesses } from '../../git/processes.ts';
import { endProcessTree, TERMINATE } from '../../os/processes/end-processes.ts';
import { waitForExit } from '../../os/processes/process.ts';
import { checkoutNamedBy, listAdmins } from '../store/admin-folder.ts';

// What the git commands of a killed server leave behind: themselves, or if they died with it, their locks.

/** How long such commands get to finish. Clients wait 30 seconds for a server. */
const ORPHAN_PATIENCE_MS = 10_000;
/** How long to wait for someone else's git, which may be the holder of a lock. */
const HOLDER_PATIENCE_MS = 5000;
/** A program that has git built in cannot be told by its name, but holds no lock for this long. */
const MIN_LOCK_AGE_MS = 1000;
/** File times lag the clock, and some file systems round them. */
const CLOCK_SLACK_MS = 2000;
/** These take no lock, and stay for as long as an editor or a pager does. */
const READERS = /^(cat-file|check-attr|check-ignore|log|show|diff|blame|grep|[a-z-]+--daemon)$/;

async function haveEnded(processes: GitProcess[], patienceMs: number): Promise<boolean> {
  const pids = processes.map(({ pid }) => pid);
  return (await waitForExit(pids, patienceMs)).length === 0;
}

function gitDirIn(args: string[]): string {
  return /\0--git-dir[=\0]([^\0]*)/.exec(args.join('\0'))?.[1] ?? '';
}

/** Those that work in any checkout of the project, or might. */
async function gitsIn(project: Project): Promise<GitProcess[]> {
  const places = [project.root, project.commonDir];
  for (const admin of await listAdmins(project)) {
    const checkout = await checkoutNamedBy(admin);
    if (checkout) places.push(checkout);
  }
  const isHere = (cwd: string): boolean => places.some((place) => isWithin(cwd.normalize(), place.normalize()));
  const mayBeHere = ({ cwd, args }: GitProcess): boolean => !cwd || isHere(cwd) || isHere(resolve(cwd, gitDirIn(args)));
  return (await listGitProcesses()).filter(mayBeHere);
}

/** Returns once no git of a dead server's process group can change the repository any more, and whether there was any. */
export async function waitForOrphanedGit(project: Project, group: number): Promise<boolean> {
  const orphans = (await gitsIn(project)).filter((each) => each.group === group);
  if (orphans.length === 0) return false;
  // The server's whole Unix session, since it is a hook or a filter that keeps git waiting.
  if (!(await haveEnded(orphans, ORPHAN_PATIENCE_MS)))
    await endProcessTree({ leaders: [{ pid: group, birth: null }] }, { steps: TERMINATE });
  return true;
}

async function lockFiles(project: Project): Promise<string[]> {
  const { commonDir } = project;
  const folders = [commonDir, join(commonDir, 'objects'), join(commonDir, 'reftable'), ...(await listAdmins(project))];
  const list = async (folder: string, recursive = false): Promise<string[]> =>
    (await orAbsent(readdir(folder, { recursive })))?.map((entry) => join(folder, entry)) ?? [];
  const files = await Promise.all([...folders.map((folder) => list(folder)), list(join(commonDir, 'refs'), true)]);
  return files.flat().filter((file) => file.endsWith('.lock') || file === join(commonDir, 'packed-refs.new'));
}

/**
 * Removes the locks that were taken between these times and that no one holds, and returns them. A lock does not name its
 * holder, so it counts as stale only when it has outlasted every git that was at work in the project.
 */
export async function clearStaleLocks(project: Project, sinceMs: number, untilMs = Infinity): Promise<string[]> {
  const takenAtMs = new Map<string, number>();
  for (const file of await lockFiles(project)) {
    const stats = await statIfPresent(file);
    if (stats?.isFile() && stats.ctimeMs > sinceMs - CLOCK_SLACK_MS && stats.ctimeMs < untilMs)
      takenAtMs.set(file, stats.ctimeMs);
  }
  if (takenAtMs.size === 0) return [];

  const commandOf = ({ args }: GitProcess): string => args.slice(1).find((arg) => !/^-|[=/]/.test(arg)) ?? '';
  const holders = (await gitsIn(project)).filter((each) => !READERS.test(commandOf(each)));
  if (!(await haveEnded(holders, HOLDER_PATIENCE_MS))) return [];
  const ageMs = Math.max(0, Date.now() - Math.max(...takenAtMs.values()));
  await delay(Math.max(0, MIN_LOCK_AGE_MS - ageMs));

  const cleared: string[] = [];
  for (const [file, ctimeMs] of takenAtMs) {
    if ((await statIfPresent(file))?.ctimeMs !== ctimeMs) continue;
    await rm(file, { force: true });
    cleared.push(file);
  }
  return cleared;
}
