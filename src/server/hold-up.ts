import { basename } from 'node:path';
import type { Queue } from '../base/queue.ts';
import type { GitProcess } from '../git/processes.ts';
import { startedByGit } from '../git/processes.ts';

/**
 * Finds the hook or filter that keeps the queue waiting. None has a time limit, since a slow one cannot be told from
 * one that is stuck. The user can tell, and git takes the end of one as it does any failure.
 */
export class HoldUp {
  private seen: GitProcess[] = [];

  /** Has words for what was also running at the look before. */
  async look(queue: Queue): Promise<string | undefined> {
    const before = new Set(this.seen.map(({ pid }) => pid));
    this.seen = queue.isIdle ? [] : await startedByGit(process.pid);
    const lasting = this.seen.filter(({ pid }) => before.has(pid));
    const culprit = lasting.find(({ args: [program = ''] }) => basename(program) !== 'git');
    if (!culprit) return undefined;
    // A script comes after its interpreter.
    const name = culprit.args.slice(0, 2).join(' ').trim();
    const pids = lasting.map(({ pid }) => pid).join(' ');
    return `Waiting for ${name}, which git started. If it is stuck, end it: kill ${pids}`;
  }
}
