import { readFile, readlink } from 'node:fs/promises';
import { basename } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { listIfPresent } from '../base/files.ts';
import { newId } from '../base/ids.ts';
import { linesFrom, workingFolders } from '../base/listings.ts';
import { HAS_PROC, isRunning, PS, psColumns, signal, statFields } from '../base/processes.ts';

/** How long a hook gets to clean up after itself. */
const GRACE_MS = 2000;
const POLL_MS = 25;

export interface GitProcess {
  pid: number;
  parent: number;
  /** Its process group. */
  group: number;
  args: string[];
  /** Where it works, if the system tells us. */
  cwd?: string;
}

async function fromProc(pid: number): Promise<GitProcess[]> {
  try {
    const args = (await readFile(`/proc/${pid}/cmdline`, 'utf8')).split('\0');
    const [state, parent, group] = statFields(await readFile(`/proc/${pid}/stat`, 'utf8'));
    return state === 'Z' ? [] : [{ pid, parent: Number(parent), group: Number(group), args }];
  } catch {
    // It has ended since it was listed.
    return [];
  }
}

async function listProcesses(hasProc: boolean): Promise<GitProcess[]> {
  if (!hasProc) {
    return (await linesFrom(PS, ['-A', '-ww', ...psColumns('pid', 'ppid', 'pgid', 'command')]))
      .map((line) => line.trim().split(/\s+/))
      .map(([pid, parent, group, ...args]) => ({
        pid: Number(pid),
        parent: Number(parent),
        group: Number(group),
        args,
      }));
  }
  const found: GitProcess[] = [];
  // One at a time, since a git that went unseen for want of descriptors would lose its lock.
  for (const entry of await listIfPresent('/proc'))
    if (/^\d+$/.test(entry)) found.push(...(await fromProc(Number(entry))));
  return found;
}

/** The second place is for a script that stands in for git, which comes after its interpreter. */
function isGit({ args }: GitProcess): boolean {
  return args.slice(0, 2).some((arg) => /^git(-|$)/.test(basename(arg)));
}

/** Every git that is running on this machine. */
export async function listGitProcesses(hasProc = HAS_PROC): Promise<GitProcess[]> {
  const gits = (await listProcesses(hasProc)).filter(isGit);
  const folders = hasProc ? undefined : await workingFolders(gits.map(({ pid }) => pid));
  for (const git of gits)
    git.cwd = folders ? folders.get(git.pid) : await readlink(`/proc/${git.pid}/cwd`).catch(() => undefined);
  return gits;
}

function withDescendants(start: GitProcess[], all: GitProcess[]): GitProcess[] {
  const family = new Set(start);
  // A Set's iterator also visits what is added meanwhile.
  for (const { pid } of family) for (const each of all) if (each.parent === pid) family.add(each);
  return [...family];
}

/** The hooks, filters and so on under a server's git commands, parents first. A pane's git has a group of its own. */
export async function startedByGit(server: number, hasProc = HAS_PROC): Promise<GitProcess[]> {
  const all = await listProcesses(hasProc);
  const gits = all.filter((each) => each.parent === server && each.group === server && isGit(each));
  return withDescendants(gits, all).slice(gits.length);
}

async function endMarked(mark: string): Promise<void> {
  const all = await listProcesses(HAS_PROC);
  const gits = all.filter(({ parent, args }) => parent === process.pid && args.includes(mark));
  // One that has left our group is a daemon, or a program of the user's.
  const family = withDescendants(gits, all).filter(({ group }) => group === gits[0]?.group);
  // Git removes its lock files at this signal.
  for (const { pid } of family) signal(pid, 'SIGTERM');
  const remaining = (): GitProcess[] => family.filter(({ pid }) => isRunning(pid));
  for (const end = Date.now() + GRACE_MS; remaining().length > 0 && Date.now() < end; ) await delay(POLL_MS);
  for (const { pid } of remaining()) signal(pid, 'SIGKILL');
}

/**
 * Runs a git command, and at an abort ends it along with its hooks and filters. simple-git does not give its process
 * id, so `run` must put the mark among its settings.
 */
export async function untilAborted<T>(aborted: AbortSignal, run: (mark: string) => Promise<T>): Promise<T> {
  const mark = `spinney.call=${newId()}`;
  let isOver = false;
  let ending: Promise<void> | undefined;
  const end = async (): Promise<void> => {
    // It may not have started yet.
    for (; !isOver; await delay(POLL_MS)) await endMarked(mark);
  };
  const onAbort = (): void => {
    ending = end();
  };
  aborted.addEventListener('abort', onAbort);
  try {
    return await run(mark);
  } finally {
    isOver = true;
    aborted.removeEventListener('abort', onAbort);
    await ending;
  }
}
