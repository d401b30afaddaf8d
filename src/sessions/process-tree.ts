import { execFile } from 'node:child_process';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import { isWithin } from '../base/files.ts';
import { birthOf, HAS_PROC, SERVER_TITLE, signal, statFields } from '../base/processes.ts';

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
  /** Finds daemons that left the Unix session: those that carry this variable and still work in this folder. */
  strays?: { variable: string; folder: string };
}

interface Process {
  pid: number;
  parent: number;
  /** Its Unix session; without /proc, its process group. */
  leader: number;
}

function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    // The process has ended since it was listed, or is another user's.
    return undefined;
  }
}

/** Less any Spinney server: one that a command in a pane started has sessions of its own. */
async function listProcesses(): Promise<Process[]> {
  if (!HAS_PROC) {
    const { stdout } = await promisify(execFile)('/bin/ps', ['-A', '-o', 'pid=,ppid=,pgid=,stat=,comm=']);
    const rows = stdout.split('\n').map((line) => line.trim().split(/\s+/));
    return rows
      .filter((row) => row[3] && !row[3].startsWith('Z') && row[4] !== SERVER_TITLE)
      .map(([pid, parent, group]) => ({ pid: Number(pid), parent: Number(parent), leader: Number(group) }));
  }
  return readdirSync('/proc').flatMap((entry) => {
    const stat = /^\d+$/.test(entry) && attempt(() => readFileSync(`/proc/${entry}/stat`, 'utf8'));
    if (!stat || stat.startsWith(`${entry} (${SERVER_TITLE}`)) return [];
    const fields = statFields(stat);
    if (fields[0] === 'Z') return [];
    return [{ pid: Number(entry), parent: Number(fields[1]), leader: Number(fields[3]) }];
  });
}

function isStray(pid: number, { variable, folder }: NonNullable<Family['strays']>): boolean {
  const matches = (): boolean =>
    isWithin(readlinkSync(`/proc/${pid}/cwd`), folder) &&
    readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0').includes(variable);
  return attempt(matches) ?? false;
}

async function membersOf({ leader, strays }: Family, known: number[]): Promise<number[]> {
  const processes = await listProcesses();
  // An id is not reused while it still names a Unix session, so a different process under it means that ours is over.
  const birth = leader && birthOf(leader.pid);
  const leaderPid = birth === undefined || birth === leader?.birth ? leader?.pid : undefined;
  const belongs = ({ pid, leader }: Process): boolean =>
    pid === leaderPid || leader === leaderPid || known.includes(pid) || (!!strays && isStray(pid, strays));
  const members = new Set(processes.filter(belongs).map(({ pid }) => pid));
  for (const member of members) {
    for (const { pid, parent } of processes) if (parent === member) members.add(pid);
  }
  return [...members];
}

/** Ends a program and all that it started, gently at first. Returns the ids of those that would not end. */
export async function endFamily(family: Family): Promise<number[]> {
  let members = await membersOf(family, []);
  for (const [name, graceMs] of STEPS) {
    if (members.length === 0) break;
    for (const pid of members) {
      signal(pid, name);
      // A suspended job acts on a signal only once it runs again.
      signal(pid, 'SIGCONT');
    }
    for (const deadline = Date.now() + graceMs; members.length > 0 && Date.now() < deadline; ) {
      await delay(POLL_MS);
      members = members.filter((pid) => birthOf(pid) !== undefined);
    }
    members = await membersOf(family, members);
  }
  return members;
}
