import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { statFields } from '../../src/os/processes/process.ts';

/** What /proc says may be gone by the time it is read. */
function orEmpty(read: () => string): string {
  try {
    return read();
  } catch {
    return '';
  }
}

const read = (path: string): string => orEmpty(() => readFileSync(path, 'utf8'));

export function residentMb(pid: number): number {
  return Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
}

/** A process's threads and descriptors, each named by its kind. */
export function holdingsOf(pid: number): string[] {
  const kindOf = (fd: string): string => orEmpty(() => readlinkSync(`/proc/${pid}/fd/${fd}`)).replace(/\d+/g, 'N');
  return [...readdirSync(`/proc/${pid}/fd`).map(kindOf), ...readdirSync(`/proc/${pid}/task`).map(() => 'thread')];
}

/** The ptys whose master side a process holds. */
export function ptysOf(pid: number): string[] {
  const indexes = readdirSync(`/proc/${pid}/fdinfo`).map((fd) =>
    /^tty-index:\s*(\d+)/m.exec(read(`/proc/${pid}/fdinfo/${fd}`)),
  );
  return indexes.flatMap((match) => (match ? `/dev/pts/${match[1]}` : []));
}

/** The inodes of the folders that a process watches. */
export function watchedBy(pid: number): number[] {
  return readdirSync(`/proc/${pid}/fdinfo`)
    .flatMap((fd) => [...read(`/proc/${pid}/fdinfo/${fd}`).matchAll(/^inotify .*?ino:(\w+)/gm)])
    .map(([, inode]) => Number.parseInt(inode, 16));
}

export interface Process {
  pid: number;
  parent: number;
  name: string;
  command: string;
}

/** Every process with this home, however far it has strayed, and their zombies, which have no environment. */
export function processesIn(home: string): Process[] {
  const all = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  const ours = all.filter((pid) => read(`/proc/${pid}/environ`).split('\0').includes(`HOME=${home}`));
  return all.flatMap((pid) => {
    const [, parent] = statFields(read(`/proc/${pid}/stat`));
    if (!ours.includes(pid) && !ours.includes(parent)) return [];
    return {
      pid: Number(pid),
      parent: Number(parent),
      name: read(`/proc/${pid}/comm`).trim(),
      command: commandOf(pid),
    };
  });
}

export function commandOf(pid: number | string): string {
  return read(`/proc/${pid}/cmdline`).replaceAll('\0', ' ').trim();
}

/** The process's state letter and its parent. Both are undefined if it has gone. */
export function statusOf(pid: number | string): { state?: string; parent?: number } {
  const [state, parent] = statFields(read(`/proc/${pid}/stat`));
  return state ? { state, parent: Number(parent) } : {};
}

/** What `now` has more of than `before` had. */
export function surplus(now: string[], before: string[]): string[] {
  const unmatched = [...before];
  return now.filter((each) => !unmatched.includes(each) || !unmatched.splice(unmatched.indexOf(each), 1));
}
