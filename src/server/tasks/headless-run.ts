import { rm } from 'node:fs/promises';
import type { AgentPlace } from '../../agents/profile.ts';
import { type ErrorReport, reportOf, SpinneyError } from '../../base/errors.ts';
import type { TaskReport } from '../../protocol/methods/tasks.ts';
import type { Program, TaskOutputs } from '../../protocol/terminal-server.ts';
import type { StartPoint } from '../../worktree/create/start-point.ts';
import type { Notes } from '../panes/notes.ts';
import { TERMINALS_GONE } from '../panes/terminal-connection.ts';
import type { Terminals } from '../panes/terminals.ts';
import { newPipesFolder, type Wiring, withPipes } from './task-pipes.ts';

export interface EndedTask {
  report: TaskReport;
  /** Where its worktree started. */
  start?: StartPoint;
}

export interface RunNotes {
  order: Wiring & {
    /** The arguments that carry its prompt. */
    args: string[];
    /** Where its worktree started, if it has one of its own. */
    start?: StartPoint;
  };
  /** The name of the worktree that is being made for it. */
  worktree: string;
  session: { id: string; startedAt: number };
  place: AgentPlace;
  /** The folder of its named pipes, from before that is made. */
  pipes: string;
  /** Why its program did not start. */
  failure: ErrorReport;
  isLate: boolean;
  /** The terminal server that held its client's input and output has died. */
  hasLostStreams: boolean;
  ended: EndedTask;
}

/** One run of a session with no one at the keyboard. All that it knows is in its notes, so any server can take it up. */
export class HeadlessRun {
  /** Whether the client that started it is still there to report its end. */
  isAwaited = (): boolean => false;
  readonly notes: Notes<RunNotes>;
  private finished?: Promise<TaskOutputs | undefined>;

  /** The terminal server knows its input and output by this name too. */
  constructor(
    private readonly terminals: Terminals,
    readonly name: string,
  ) {
    this.notes = terminals.notesOf(name);
  }

  static worktreesBeingMade({ notes }: Terminals): unknown[] {
    return [...notes].flatMap(([name, value]) => (/^(job|swarm)\/.*\/worktree$/.test(name) ? [value] : []));
  }

  get start(): StartPoint | undefined {
    return this.notes.get('order')?.start;
  }

  /** The commit that it was told to start from. Its history is not the task's work, though the target may lack it. */
  get given(): string | undefined {
    return this.start?.isExact ? this.start.commit : undefined;
  }

  get failure(): ErrorReport | null {
    return this.notes.get('failure') ?? null;
  }

  /** Gives the program its prompt and its pipes. */
  async wrap<P extends Program>(program: P): Promise<P> {
    const { args = [], ...wiring } = this.notes.get('order') ?? {};
    void this.notes.set('place', { cwd: program.cwd, env: program.env });
    await this.removePipes();
    const folder = newPipesFolder();
    await this.notes.set('pipes', folder);
    return withPipes({ ...program, command: [...program.command, ...args] }, wiring, folder);
  }

  /** Call it as its pane starts. From then on, the terminal server's death interrupts it like any session. */
  requireStreams(): void {
    if (!this.notes.get('hasLostStreams')) return;
    const message = 'The terminal server ended before the task could start, so it was not run.';
    throw new SpinneyError(TERMINALS_GONE, message, 'Run it again.');
  }

  fail(error: unknown): void {
    void this.notes.set('failure', reportOf(error));
  }

  /** Resolves when the pane has the last output of a program that is over. Undefined if that died with the terminal server. */
  finish(): Promise<TaskOutputs | undefined> {
    const { terminals, name: task } = this;
    this.finished ??= (async () => {
      const outputs = terminals.isConnected && (await terminals.call('finishTask', { task }).catch(() => undefined));
      await this.removePipes();
      return outputs || undefined;
    })();
    return this.finished;
  }

  /** For pipes whose program never started, here or under an earlier server. */
  private async removePipes(): Promise<void> {
    const folder = this.notes.get('pipes');
    if (folder) await rm(folder, { recursive: true, force: true });
  }
}
