import { join } from 'node:path';
import * as z from 'zod';
import type { Project } from '../../base/project.ts';
import { StateFile } from '../../base/state-file.ts';
import type { FileEdit } from '../../worktree/review/revert.ts';
import { conversationChoice } from '../agents/rewind.ts';

const MAX_ACTIONS = 200;

const action = z.looseObject({
  id: z.string(),
  time: z.string(),
  cause: z.enum(['rewind', 'revert']),
  /** The session whose agent asked for it, if the user did not. */
  by: z.string().optional(),
  /** Ids. */
  worktree: z.string(),
  session: z.string(),
  summary: z.string(),
  /** The checkpoints from before it and after it. */
  before: z.string(),
  after: z.string(),
  /** Set if a rewind has cut the conversation. `prompt` is the one that it dropped. */
  conversation: z
    .object({ before: conversationChoice, after: conversationChoice, prompt: z.string().nullable() })
    .optional(),
  /** What a revert did. */
  edit: z.custom<FileEdit>().optional(),
  /** Set while a rewind's files are being written, so that the next server can finish that. */
  underWay: z.enum(['rewind', 'undo']).optional(),
});
export type Action = z.infer<typeof action>;

const format = { version: 1, schema: z.looseObject({ actions: z.array(action).default([]) }) };

/** The rewinds and the reverts that can be undone, oldest first. */
export class Actions {
  private constructor(private readonly file: StateFile<z.infer<typeof format.schema>>) {}

  static async open({ stateDir }: Project): Promise<Actions> {
    return new Actions(await StateFile.open(join(stateDir, 'rewinds.json'), format));
  }

  get all(): readonly Action[] {
    return this.file.data.actions;
  }

  /** The checkpoints that an undo would need. */
  get pinned(): string[] {
    return this.all.flatMap(({ before, after }) => [before, after]);
  }

  /** Adds it, or replaces the one with its id. */
  record(entry: Action): Promise<void> {
    const at = this.all.findIndex(({ id }) => id === entry.id);
    return this.replace(at === -1 ? [...this.all, entry].slice(-MAX_ACTIONS) : this.all.with(at, entry));
  }

  async forget(isGoing: (entry: Action) => boolean): Promise<void> {
    if (this.all.some(isGoing)) await this.replace(this.all.filter((entry) => !isGoing(entry)));
  }

  private replace(actions: Action[]): Promise<void> {
    this.file.data.actions = actions;
    return this.file.save();
  }
}
