import { basename } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { newId } from '../base/ids.ts';
import { HAS_PROC, signal, waitForExit } from '../os/processes/process.ts';
import { type Process, processTable, withDescendants } from '../os/processes/process-table.ts';

/** How long a hook gets to clean up after itself. */
const GRACE_MS = 2000;
const POLL_MS = 25;

export interface GitProcess extends Process {
  args: string[];
  /** Where it works, if the system tells us. */
  cwd?: string;
}

/** Ask for few: reading a stranger's command line can wait on that process. */
async function withArguments(processes: Process[], hasProc = HAS_PROC): Promise<GitProcess[]> {
  const args = await processTable(hasProc).arguments(processes.map(({ pid }) => pid));
  return processes.map((each) => ({ ...each, args: args.get(each.pid) ?? [] }));
}

/** The second place is for a script that stands in for git, which comes after its interpreter. */
function isGit({ args }: GitProcess): boolean {
  return args.slice(0, 2).some((arg) => /^git(-|$)/.test(basename(arg)));
}

/** Every git that is running on this machine. */
export async function listGitProcesses(hasProc = HAS_PROC): Promise<GitProcess[]> {
  const gits = (await withArguments(await processTable(hasProc).list(), hasProc)).filter(isGit);
  const folders = await processTable(hasProc).folders(gits.map(({ pid }) => pid));
  return gits.map((git) => ({ ...git, cwd: folders.get(git.pid) }));
}

/** The hooks, filters and so on under a server's git commands, parents first. A pane's git has a group of its own. */
export async function startedByGit(server: number, hasProc = HAS_PROC): Promise<GitProcess[]> {
  const all = await processTable(hasProc).list();
  const children = all.filter(({ parent, group }) => parent === server && group === server);
  const gits = (await withArguments(children, hasProc)).filter(isGit);
  return withArguments(withDescendants(gits, all).slice(gits.length), hasProc);
}

async function endMarked(mark: string): Promise<void> {
  const all = await processTable(HAS_PROC).list();
  const children = await withArguments(all.filter(({ parent }) => parent === process.pid));
  const gits = children.filter(({ args }) => args.includes(mark));
  // One that has left our group is a daemon, or a program of the user's.
  const pids = withDescendants(gits, all).flatMap(({ pid, group }) => (group === gits[0]?.group ? pid : []));
  // Git removes its lock files at this signal.
  for (const pid of pids) signal(pid, 'SIGTERM');
  for (const pid of await waitForExit(pids, GRACE_MS)) signal(pid, 'SIGKILL');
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
