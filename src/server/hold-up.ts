import { basename } from 'node:path';
import type { GitProcess } from '../git/processes.ts';
import { startedByGit } from '../git/processes.ts';

/**
 * Finds the hook or filter that keeps an operation waiting. None has a time limit, since a slow one cannot be told from
 * one that is stuck. The user can tell.
 */
export class HoldUp {
  private seen: GitProcess[] = [];

  /** Has words for what was also running at the look before. */
  async look(isIdle: boolean): Promise<string | undefined> {
    const before = new Set(this.seen.map(({ pid }) => pid));
    this.seen = isIdle ? [] : await startedByGit(process.pid);
    const lasting = this.seen.filter(({ pid }) => before.has(pid));
    const culprit = lasting.find(({ args: [program = ''] }) => basename(program) !== 'git');
    if (!culprit) return undefined;
    // A script comes after its interpreter.
    const name = culprit.args.slice(0, 2).join(' ').trim();
    const pids = lasting.map(({ pid }) => pid).join(' ');
    return `Waiting for ${name}, which git started. If it is stuck, cancel with Ctrl+c (after the prefix, in the UI), or end it: kill ${pids}`;
  }
}
