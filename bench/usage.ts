import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { statFields } from '../src/os/processes/process.ts';
import { median } from './report.ts';

/** Linux reports times to user space in hundredths of a second, whatever its own tick. */
const MS_PER_TICK = 10;
const MEMORY_SAMPLES = 5;
const SAMPLE_EVERY_MS = 70;

interface Process {
  pid: number;
  parent: number;
  /** Its controlling terminal, or 0. */
  terminal: number;
  ownMs: number;
  /** Of the children that it has waited for, such as git. */
  childrenMs: number;
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/** A process or a thread may end at any moment. */
function unlessGone<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch (error) {
    if (/^(ENOENT|ESRCH)$/.test((error as NodeJS.ErrnoException).code ?? '')) return [];
    throw error;
  }
}

const linesOf = (path: string): string[] => unlessGone(() => readFileSync(`/proc/${path}`, 'utf8').split('\n'));

function allProcesses(): Process[] {
  const pids = readdirSync('/proc').map(Number).filter(Boolean);
  return pids.flatMap((pid) =>
    unlessGone(() => {
      const fields = statFields(readFileSync(`/proc/${pid}/stat`, 'utf8')).map(Number);
      const [ownMs, childrenMs] = [11, 13].map((at) => (fields[at] + fields[at + 1]) * MS_PER_TICK);
      return [{ pid, parent: fields[1], terminal: fields[4], ownMs, childrenMs }];
    }),
  );
}

/** A multiplexer's servers and client with all their descendants, but for the panes, which have terminals of their own. */
function ownProcesses(roots: number[], without?: number): Process[] {
  const all = allProcesses().filter(({ pid }) => pid !== without);
  const own = new Set(all.filter(({ pid }) => roots.includes(pid)));
  if (own.size < roots.length) throw new Error('A server or the client has ended.');
  for (const { pid, terminal } of own) {
    for (const child of all) if (child.parent === pid && [0, terminal].includes(child.terminal)) own.add(child);
  }
  return [...own];
}

function cpuMsOf({ pid, ownMs, childrenMs }: Process): number {
  const threads = unlessGone(() => readdirSync(`/proc/${pid}/task`));
  const nanoseconds = threads.map((thread) =>
    Number.parseInt(linesOf(`${pid}/task/${thread}/schedstat`)[0] ?? '0', 10),
  );
  // The first is far finer, and only the second counts threads that have ended.
  return Math.max(sum(nanoseconds) / 1e6, ownMs) + childrenMs;
}

/** Returns a function that gives the share of one core, in percent, that the multiplexer has used since. */
export function cpuMeter(roots: number[], without?: number): () => number {
  const read = (): { ms: number; at: number } => ({
    ms: sum(ownProcesses(roots, without).map(cpuMsOf)),
    at: performance.now(),
  });
  const start = read();
  return () => {
    const end = read();
    return ((end.ms - start.ms) / (end.at - start.at)) * 100;
  };
}

/** Pages that the processes share count once for each. The median of a few readings, since one may catch a git call. */
export async function residentMb(roots: number[], without?: number): Promise<number> {
  const samples: number[] = [];
  for (; samples.length < MEMORY_SAMPLES; await delay(SAMPLE_EVERY_MS)) {
    const lines = ownProcesses(roots, without).flatMap(({ pid }) => linesOf(`${pid}/status`));
    samples.push(sum(lines.map((line) => Number(/^VmRSS:\s*(\d+)/.exec(line)?.[1] ?? 0))) / 1024);
  }
  return median(samples);
}

/** The process that has an argument which starts with this. */
export function processGiven(argument: string): number | undefined {
  return allProcesses().find(({ pid }) => linesOf(`${pid}/cmdline`)[0]?.includes(`\0${argument}`))?.pid;
}
