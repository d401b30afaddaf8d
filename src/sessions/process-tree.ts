import { setTimeout as delay } from 'node:timers/promises';
import { birthOf, HAS_PROC, isRunning, signal } from '../base/processes.ts';
import { fromProc, fromPs, type Process, type Strays } from './process-table.ts';

/** Each signal, and how long programs get to save their state before the next. */
const STEPS: [NodeJS.Signals, graceMs: number][] = [
  ['SIGHUP', 1000],
  ['SIGTERM', 2000],
  ['SIGKILL', 2000],
];
const POLL_MS = 15;

export interface Family {
  /** The pty's own child, which leads a Unix session. */
  leader?: { pid: number; birth: string | null };
  strays?: Strays;
}

async function membersOf({ leader, strays }: Family, known: number[], hasProc: boolean): Promise<number[]> {
  const table = hasProc ? fromProc : fromPs;
  const processes = await table.list();
  const pids = processes.map(({ pid }) => pid);
  const found = strays ? await table.find(strays, pids) : [];
  // An id is not reused while it still names a Unix session, so a different process under it means that ours is over.
  const birth = leader && birthOf(leader.pid, hasProc);
  const leaderPid = birth === undefined || birth === leader?.birth ? leader?.pid : undefined;
  const belongs = ({ pid, leader }: Process): boolean =>
    pid === leaderPid || leader === leaderPid || known.includes(pid) || found.includes(pid);
  const members = new Set(processes.filter(belongs).map(({ pid }) => pid));
  for (const member of members) {
    for (const { pid, parent } of processes) if (parent === member) members.add(pid);
  }
  return [...members];
}

/** Ends a program and all that it started, gently at first. Returns the ids of those that would not end. */
export async function endFamily(family: Family, hasProc = HAS_PROC): Promise<number[]> {
  let members = await membersOf(family, [], hasProc);
  for (const [name, graceMs] of STEPS) {
    if (members.length === 0) break;
    for (const pid of members) {
      signal(pid, name);
      // A suspended job acts on a signal only once it runs again.
      signal(pid, 'SIGCONT');
    }
    for (const deadline = Date.now() + graceMs; members.length > 0 && Date.now() < deadline; ) {
      await delay(POLL_MS);
      members = members.filter((pid) => isRunning(pid, hasProc));
    }
    members = await membersOf(family, members, hasProc);
  }
  return members;
}
