import { EventEmitter } from 'node:events';
import { join } from 'node:path';
import { sumBy } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { MAX_QUEUED, MAX_QUEUED_CHARS } from '../../base/limits.ts';
import { StateFile } from '../../base/state-file.ts';
import { backlogFormat, type DroppedTask, type Problem, type QueuedTask, type StoredBacklog } from './records.ts';

/** Why a task has not started. */
export interface Standing {
  reason: string;
  /** Set if it will not start until someone acts. */
  problem?: Problem;
  /** A task ahead of it has the same problem, which is one thing to deal with. */
  isRepeat?: boolean;
  isPaused?: boolean;
}

function fits(tasks: QueuedTask[]): boolean {
  const lengthOf = ({ params: { prompt = '', command = [] } }: QueuedTask): number =>
    prompt.length + sumBy(command, (word) => word.length);
  return tasks.length <= MAX_QUEUED && sumBy(tasks, lengthOf) <= MAX_QUEUED_CHARS;
}

export function requireFit(tasks: QueuedTask[]): void {
  if (fits(tasks)) return;
  throw new SpinneyError(
    'backlog-full',
    `The backlog holds at most ${MAX_QUEUED} tasks, with ${MAX_QUEUED_CHARS / 1e6} million characters in all.`,
    'Wait for some to start, or drop some with "spinney discard".',
  );
}

/** For a method that needs a session. */
export function notStarted({ name }: QueuedTask): SpinneyError {
  return new SpinneyError(
    'queued',
    `${name} is queued, so it has no program or worktree yet.`,
    `Start it now with "spinney start ${name}", change it with "spinney edit ${name}", or drop it with "spinney discard ${name}".`,
  );
}

/** A project's backlog, in order, and the file that remembers it. */
export class QueuedTasks extends EventEmitter<{ change: [] }> {
  /** By id, as the scheduler last found them. */
  standings = new Map<string, Standing>();
  /** Whether the state folder's path is sure to lead to ours. */
  maySave = (): boolean => true;
  /** Those that have become sessions. They stay in the file until their sessions are on the disk. */
  private readonly started = new Set<string>();

  private constructor(private readonly file: StateFile<StoredBacklog>) {
    super();
  }

  static async load(stateDir: string, sessionIds: string[]): Promise<QueuedTasks> {
    const queued = new QueuedTasks(await StateFile.open(join(stateDir, 'backlog.json'), backlogFormat));
    for (const id of sessionIds) queued.noteStarted(id);
    return queued;
  }

  get all(): QueuedTask[] {
    return this.file.data.tasks.filter(({ id }) => !this.started.has(id));
  }

  get dropped(): readonly DroppedTask[] {
    return this.file.data.dropped;
  }

  find(nameOrId: string): QueuedTask | undefined {
    return this.file.data.tasks.find(({ id, name }) => (id === nameOrId || name === nameOrId) && !this.started.has(id));
  }

  /** All or none. */
  async add(tasks: QueuedTask[]): Promise<void> {
    requireFit([...this.all, ...tasks]);
    this.file.data.tasks.push(...tasks);
    await this.save().catch((error: unknown) => {
      this.takeOut(tasks);
      this.emit('change');
      throw error;
    });
  }

  /** For good. */
  remove(...tasks: QueuedTask[]): Promise<void> {
    this.takeOut(tasks);
    return this.save();
  }

  move(task: QueuedTask, position: number): Promise<void> {
    this.takeOut([task]);
    const { tasks } = this.file.data;
    const next = this.all[position - 1];
    tasks.splice(next ? tasks.indexOf(next) : tasks.length, 0, task);
    return this.save();
  }

  /** As many dropped tasks are kept as the backlog itself can hold. */
  async drop(task: QueuedTask, by?: string): Promise<void> {
    if (!this.find(task.id)) return;
    const { dropped } = this.file.data;
    dropped.push({ task, position: this.all.indexOf(task) + 1, time: new Date().toISOString(), by });
    while (!fits(dropped.map((each) => each.task))) dropped.shift();
    await this.remove(task);
  }

  bringBack(entry: DroppedTask, name: string): Promise<void> {
    requireFit([...this.all, entry.task]);
    this.file.data.dropped = this.dropped.filter((other) => other !== entry);
    Object.assign(entry.task, { name, failure: null });
    return this.move(entry.task, entry.position);
  }

  /** Returns the task that has become that session, if one has. */
  noteStarted(id: string): QueuedTask | undefined {
    const task = this.find(id);
    if (task) this.started.add(id);
    return task;
  }

  /** Call it when the sessions have been saved. */
  async forgetStarted(ids = [...this.started]): Promise<void> {
    const tasks = this.file.data.tasks.filter(({ id }) => ids.includes(id));
    for (const id of ids) this.started.delete(id);
    if (tasks.length > 0) await this.remove(...tasks);
  }

  /** Call it after changing a task. */
  async save(): Promise<void> {
    this.emit('change');
    if (this.maySave()) await this.file.save();
  }

  private takeOut(tasks: QueuedTask[]): void {
    const going = new Set(tasks);
    this.file.data.tasks = this.file.data.tasks.filter((task) => !going.has(task));
  }
}
