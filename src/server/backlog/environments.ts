import { delimiter } from 'node:path';
import { compact, uniq } from 'es-toolkit';
import { IN_HOOK_VARIABLE, omitVariables } from '../../base/environment.ts';
import { SpinneyError } from '../../base/errors.ts';
import type { Notes } from '../panes/notes.ts';
import type { Terminals } from '../panes/terminals.ts';
import { isAnyAgent } from '../rpc/agent-callers.ts';
import { type Caller, type CallerFacts, factsOf } from '../rpc/caller.ts';
import type { QueuedTask } from './records.ts';

/** No agent's and no worktree's variables are in its environment. */
export async function isUsersTerminal(caller: Caller): Promise<boolean> {
  return !caller.env.SPINNEY_WORKTREE && !caller.isSandboxed && !(await isAnyAgent(caller));
}

export function notFromHere(): SpinneyError {
  return new SpinneyError(
    'paused',
    "The backlog is paused, and its tasks must not get an agent's or another session's environment.",
    'Continue it from the inbox, or in a terminal outside the sessions: spinney start --resume',
  );
}

/** The environment that each task was queued with. Those may hold secrets, so they are notes and never reach the disk. */
export class Environments {
  private readonly notes: Notes<unknown>;

  constructor(private readonly terminals: Terminals) {
    this.notes = terminals.notesOf('backlog/');
    // That pauses the backlog as a reboot does, or it would fill the places of the sessions that were interrupted.
    terminals.on('lost', () => this.notes.forget());
  }

  /** Undefined if the terminal server has ended since, as at a shutdown. */
  of({ id }: QueuedTask): CallerFacts | undefined {
    return this.notesOf(id).get('caller');
  }

  /** Gives a task this caller's environment, and the rights of whoever queued it. */
  async keep({ id, parent, isSandboxed }: QueuedTask, caller: Caller): Promise<void> {
    await this.terminals.address();
    // No hook is waiting for the start, even if one has asked for it.
    const env = omitVariables(caller.env, (name) => name === IN_HOOK_VARIABLE);
    if (parent !== null) env.SPINNEY_SESSION_ID = parent;
    await this.notesOf(id).set('caller', { ...factsOf(caller), env, isSandboxed, asker: parent ?? undefined });
  }

  /** The user may have installed its program in a folder that it does not yet search. */
  async extendPath(task: QueuedTask, { env: { PATH } }: Caller): Promise<void> {
    const facts = this.of(task);
    if (!facts || task.failure?.code !== 'missing-program') return;
    const folders = uniq(compact([facts.env.PATH, PATH]).flatMap((each) => each.split(delimiter)));
    await this.notesOf(task.id).set('caller', { ...facts, env: { ...facts.env, PATH: folders.join(delimiter) } });
  }

  forget(id: string): void {
    this.notesOf(id).forget();
  }

  private notesOf(id: string): Notes<{ caller: CallerFacts }> {
    return this.notes.part(id);
  }
}
