import { readdirSync, readFileSync } from 'node:fs';
import { statFields } from '../src/base/processes.ts';

/** Linux reports times to user space in hundredths of a second, whatever its own tick. */
const MS_PER_TICK = 10;

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/** The CPU time of these processes, with all their threads and the children that they have waited for, such as git. */
export function cpuMs(pids: number[]): number {
  return sum(
    pids.flatMap((pid) => {
      const threads = readdirSync(`/proc/${pid}/task`).map(
        (thread) => Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'), 10) / 1e6,
      );
      const children = statFields(readFileSync(`/proc/${pid}/stat`, 'utf8')).slice(13, 15);
      return [...threads, ...children.map((ticks) => Number(ticks) * MS_PER_TICK)];
    }),
  );
}

/** Resident memory. Pages that the processes share count once for each. */
export function residentMb(pids: number[]): number {
  return sum(pids.map((pid) => Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024));
}
