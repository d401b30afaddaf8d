import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pick } from 'es-toolkit';
import * as z from 'zod';
import type { ErrorReport } from '../../../base/errors.ts';
import { parseOrNothing, StateFile, writeInFolder } from '../../../base/state-file.ts';
import type { QueueItem } from '../../../protocol/methods/landing.ts';
import type { PlannedTask, TaskOrder, TaskReport } from '../../../protocol/methods/tasks.ts';
import type { StartPoint } from '../../../worktree/create/start-point.ts';
import type { Log } from '../../process/log.ts';

const VERSION = 1;
/** How many swarms that are over are remembered, for when their files are run again. */
const MAX_OVER = 50;

const id = z.string().regex(/^[0-9a-f]+$/);

/** For a value that is only passed on, and so is taken as it was written. */
function asWritten<T>(shape: z.ZodRawShape = {}): z.ZodType<T> {
  return z.custom<T>((value) => z.looseObject(shape).safeParse(value).success);
}

export const swarmTask = z.looseObject({
  /** Its row's, and then its session's. */
  id,
  /** What the file says. */
  plan: asWritten<PlannedTask>({ name: z.string(), needs: z.array(z.string()) }),
  /** The one that was chosen when it was queued. */
  agent: z.string().optional(),
  /** What its row says to run, if the user has edited that. */
  edits: asWritten<TaskOrder>().optional(),
  /** How often it has been run again in the same session. */
  reruns: z.int().default(0),
  hasStarted: z.boolean().default(false),
  wasDropped: z.boolean().default(false),
  worktreeId: z.string().nullable().default(null),
  /** Where its worktree started. */
  start: asWritten<StartPoint>().optional(),
  /** Null until it has ended. Its output is in a file of its own, so that a save stays small. */
  report: asWritten<TaskReport>({ status: z.string() }).nullable().default(null),
  /** For a task that others need: what it leaves to build on, or why that could not be committed. */
  work: z.union([z.array(asWritten<StartPoint>()), asWritten<ErrorReport>()]).optional(),
  /** How the swarm's merge of it ended. */
  landing: asWritten<QueueItem>().nullable().default(null),
});
export type SwarmTask = z.infer<typeof swarmTask>;

export const swarmRecord = z.looseObject({
  id,
  /** As the user typed it. */
  file: z.string(),
  /** Where that is on the user's machine. Null for stdin. */
  path: z.string().nullable(),
  jobs: z.int(),
  merge: z.boolean(),
  /** The id of the session in whose pane it was started. */
  parent: z.string().nullable(),
  /** Its work is for that session, which is more than a terminal of the user's. */
  isForParent: z.boolean(),
  /** It came from an agent's sandbox, whoever continues it. */
  isSandboxed: z.boolean(),
  /** Each comes after those that it needs. */
  tasks: z.array(swarmTask).default([]),
  /** How many servers have begun its merges. */
  mergeTries: z.int().default(0),
  isStopped: z.boolean().default(false),
  hasToldOfPause: z.boolean().default(false),
  isOver: z.boolean().default(false),
  /** A command was there to print how it ended. */
  wasSeen: z.boolean().default(false),
});
export type SwarmRecord = z.infer<typeof swarmRecord>;

/** A swarm's list of tasks is replaced and never changed, so its index stays right. */
const indexes = new WeakMap<SwarmTask[], Record<'names' | 'ids', Map<string, SwarmTask>>>();

function indexOf({ tasks }: SwarmRecord): Record<'names' | 'ids', Map<string, SwarmTask>> {
  const index = indexes.get(tasks) ?? {
    names: new Map(tasks.map((task) => [task.plan.name, task])),
    ids: new Map(tasks.map((task) => [task.id, task])),
  };
  indexes.set(tasks, index);
  return index;
}

export const taskNamed = (record: SwarmRecord, name: string): SwarmTask | undefined => indexOf(record).names.get(name);
export const taskWithId = (record: SwarmRecord, id: string): SwarmTask | undefined => indexOf(record).ids.get(id);

const schema = z.looseObject({ swarms: z.array(swarmRecord).default([]) });

type Output = Pick<TaskReport, 'output' | 'stdout'>;

/** The project's swarms, oldest first. They hold no environment. A failure to save fails no task. */
export class SwarmList {
  private file?: StateFile<z.infer<typeof schema>>;

  constructor(
    private readonly stateDir: string,
    private readonly log: Log,
  ) {}

  get all(): SwarmRecord[] {
    return this.file?.data.swarms ?? [];
  }

  /** Call it before any swarm is added. */
  async load(): Promise<void> {
    this.file ??= await StateFile.open(join(this.stateDir, 'swarms.json'), { version: VERSION, schema });
  }

  /** It goes last, even if it is there already. */
  add(record: SwarmRecord): void {
    const others = this.all.filter((other) => other !== record);
    if (this.file) this.file.data.swarms = [...others, record];
    for (const old of others.filter(({ isOver }) => isOver).slice(0, -MAX_OVER)) this.remove(old);
  }

  remove(record: SwarmRecord): void {
    if (this.file) this.file.data.swarms = this.all.filter((other) => other !== record);
    rm(this.folderOf(record), { recursive: true, force: true }).catch(this.report);
  }

  async save(): Promise<void> {
    await this.file?.save().catch(this.report);
  }

  /** Returns the report without its output. */
  async putOutputAside(record: SwarmRecord, task: SwarmTask, report: TaskReport): Promise<TaskReport> {
    const text = JSON.stringify({ version: VERSION, ...pick(report, ['output', 'stdout']) });
    return writeInFolder(this.outputFile(record, task), text).then(
      () => ({ ...report, output: '', stdout: '' }),
      () => report,
    );
  }

  async withOutput(record: SwarmRecord, task: SwarmTask, report: TaskReport): Promise<TaskReport> {
    if (report.id === null || report.output !== '') return report;
    const stored = parseOrNothing<Output>(await readFile(this.outputFile(record, task), 'utf8').catch(() => ''));
    return { ...report, output: stored?.output ?? '', stdout: stored?.stdout ?? '' };
  }

  private folderOf(record: SwarmRecord): string {
    return join(this.stateDir, 'swarms', record.id);
  }

  private outputFile(record: SwarmRecord, task: SwarmTask): string {
    return join(this.folderOf(record), `${task.id}-${task.reruns}.json`);
  }

  private readonly report = (error: unknown): void => this.log.error('saving the swarms', error);
}
