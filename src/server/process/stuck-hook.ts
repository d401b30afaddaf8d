import { EventEmitter } from 'node:events';
import { basename } from 'node:path';
import { type GitProcess, startedByGit } from '../../git/processes.ts';
import type { Log } from './log.ts';
import { repeat } from './waiting.ts';

const LOOK_EVERY_MS = 3000;

/**
 * Finds the hook or filter that keeps an operation waiting. None has a time limit, since a slow one cannot be told from
 * one that is stuck. The user can tell.
 */
export class StuckHookWatch extends EventEmitter<{ stuck: [advice: string] }> {
  private seen: GitProcess[] = [];

  constructor(isIdle: () => boolean, log: Log) {
    super();
    this.setMaxListeners(0);
    repeat(LOOK_EVERY_MS, () => this.look(isIdle()).catch((error) => log.error('looking for a stuck hook', error)));
  }

  /** Tells of what was also running at the look before. */
  private async look(isIdle: boolean): Promise<void> {
    const before = new Set(this.seen.map(({ pid }) => pid));
    this.seen = isIdle ? [] : await startedByGit(process.pid);
    const lasting = this.seen.filter(({ pid }) => before.has(pid));
    const culprit = lasting.find(({ args: [program = ''] }) => basename(program) !== 'git');
    if (!culprit) return;
    // A script comes after its interpreter.
    const name = culprit.args.slice(0, 2).join(' ').trim();
    const pids = lasting.map(({ pid }) => pid).join(' ');
    const next = `cancel with Ctrl+c (after the prefix, in the UI), or end it: kill ${pids}`;
    this.emit('stuck', `Waiting for ${name}, which git started. If it is stuck, ${next}`);
  }
}
