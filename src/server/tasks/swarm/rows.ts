import { isDeepStrictEqual } from 'node:util';
import { isUndefined, omitBy, partition, pick } from 'es-toolkit';
import { MAX_QUEUED } from '../../../base/limits.ts';
import { type QueuedTask, queuedTask } from '../../backlog/records.ts';
import type { Uses } from '../../services.ts';
import type { SwarmRecord, SwarmTask } from './swarm-list.ts';

/** What the user can change in a row. */
const EDITABLE = ['prompt', 'agent', 'model', 'plan'] as const;

function programOf({ plan, agent, edits }: SwarmTask): NonNullable<SwarmTask['edits']> {
  return edits ?? omitBy({ prompt: plan.prompt, model: plan.model, agent }, isUndefined);
}

/** What a task is to run: what its file says, as edited in its row. */
export function orderOf(task: SwarmTask): NonNullable<SwarmTask['edits']> {
  return { ...pick(task.plan, ['name', 'command', 'from', 'plain', 'timeoutSeconds']), ...programOf(task) };
}

/** Keeps a row in the backlog for each of a swarm's tasks that waits for a session. */
export class Rows {
  /** The backlog could not take them, as on a full disk. */
  private wereRefused = false;

  constructor(
    private readonly services: Uses<'sessions' | 'log'>,
    private readonly record: SwarmRecord,
  ) {}

  /** By id. */
  get own(): Map<string, QueuedTask> {
    const rows = this.services.sessions.queued.all.filter(({ swarm }) => swarm === this.record.id);
    return new Map(rows.map((row) => [row.id, row]));
  }

  get droppedIds(): Set<string> {
    return new Set(this.services.sessions.queued.dropped.map(({ task }) => task.id));
  }

  noteEdits(task: SwarmTask, row = this.own.get(task.id)): void {
    const program = row && omitBy(pick(row.params, EDITABLE), isUndefined);
    if (program && !isDeepStrictEqual(program, programOf(task))) task.edits = program;
  }

  /** Frees its name for its session to take. */
  async handOver(task: SwarmTask): Promise<void> {
    const row = this.own.get(task.id);
    this.noteEdits(task, row);
    if (!row) return;
    row.isStarting = true;
    await this.services.sessions.queued.save().catch(this.report);
  }

  /** Those that the backlog has no room for get their rows later. */
  update(isRunning: (task: SwarmTask) => boolean): void {
    const { sessions } = this.services;
    const { own } = this;
    const [open, ended] = partition(this.record.tasks, ({ report }) => !report);
    for (const task of ended) if (own.has(task.id)) this.noteEdits(task, own.get(task.id));
    const openIds = new Set(open.map(({ id }) => id));
    const stale = [...own.values()].filter(({ id }) => !openIds.has(id));
    if (stale.length > 0) sessions.queued.remove(...stale).catch(this.report);

    const missing = open
      .filter((task) => task.reruns === 0 && !own.has(task.id) && !isRunning(task))
      .slice(0, Math.max(0, MAX_QUEUED - sessions.queued.all.length));
    if (missing.length === 0 || this.wereRefused) return;
    sessions.queued.add(missing.map((task) => this.rowFor(task))).catch((error: unknown) => {
      this.wereRefused = true;
      this.report(error);
    });
  }

  private readonly report = (error: unknown): void => this.services.log.error("saving a swarm's rows", error);

  private rowFor(task: SwarmTask): QueuedTask {
    const { id: swarm, parent, isSandboxed } = this.record;
    const { name, timeoutSeconds: _, ...params } = orderOf(task);
    return queuedTask.parse({ id: task.id, name, since: new Date().toISOString(), params, parent, isSandboxed, swarm });
  }
}
