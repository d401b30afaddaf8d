import type { Environment } from '../base/environment.ts';
import { type Answer, type Command, ShellPool } from './shell-pool.ts';

/** An operation's commands follow each other closely, and its shells then go. */
const IDLE_MS = 500;

const READING = new Set([
  ...['cat-file', 'check-attr', 'check-ignore', 'diff-files', 'diff-index', 'diff-tree', 'for-each-ref', 'log'],
  ...['ls-files', 'ls-tree', 'merge-base', 'rev-list', 'rev-parse', 'status', 'var', 'version'],
]);

/** Whether a git command changes nothing, and so may run twice. In doubt it does not count. */
export function onlyReads([name = '', first, ...rest]: string[]): boolean {
  if (name === 'worktree') return first === 'list';
  if (name === 'config') return rest.at(-2) === '--get-regexp' || (first === '--type=path' && rest.length === 1);
  return READING.has(name);
}

/** A pool for the commands that only read, which are most. It opens and closes by itself. */
export class ReadingShells {
  private readonly pool: ShellPool;
  private idle?: NodeJS.Timeout;

  constructor(env: Environment) {
    this.pool = new ShellPool(env);
  }

  /** Undefined after a failure too, since a plain start tells a missing folder from git's own errors. */
  async run(command: Command): Promise<Answer | undefined> {
    this.pool.open();
    clearTimeout(this.idle);
    this.idle = setTimeout(() => this.pool.close(), IDLE_MS).unref();
    const answer = await this.pool.run(command);
    return answer && answer.exitCode <= 1 ? answer : undefined;
  }
}
