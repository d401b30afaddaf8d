import { type ProcessTree, sortByOwner } from './ownership.ts';
import { HAS_PROC, signal, waitForExit } from './process.ts';
import type { Spared } from './users-programs.ts';

/** Each signal, and how long programs get to save their state before the next. */
type Steps = [NodeJS.Signals, graceMs: number][];

/** For a program that has no terminal to lose, and may trap SIGTERM to delete what it half made. */
export const TERMINATE: Steps = [
  ['SIGTERM', 2000],
  ['SIGKILL', 2000],
];
const HANG_UP: Steps = [['SIGHUP', 1000], ...TERMINATE];

interface Ending {
  /** Those that would not end. */
  survivors: number[];
  spared: Spared[];
}

/** Ends programs and what they started, gently at first, but for what is the user's own. */
export async function endProcessTree(tree: ProcessTree, { steps = HANG_UP, hasProc = HAS_PROC } = {}): Promise<Ending> {
  let { ours, spared } = await sortByOwner(tree, hasProc);
  for (const [name, graceMs] of steps) {
    if (ours.length === 0) break;
    for (const pid of ours) {
      signal(pid, name);
      // A suspended job acts on a signal only once it runs again.
      signal(pid, 'SIGCONT');
    }
    ({ ours, spared } = await sortByOwner(tree, hasProc, await waitForExit(ours, graceMs, hasProc)));
  }
  return { survivors: ours, spared };
}
