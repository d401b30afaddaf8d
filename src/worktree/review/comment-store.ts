import { join } from 'node:path';
import { pick } from 'es-toolkit';
import * as z from 'zod';
import type { Project } from '../../base/project.ts';
import { Queue } from '../../base/queue.ts';
import { StateFile } from '../../base/state-file.ts';
import { type Comment, comment, type ViewedFile, viewedFile } from '../../protocol/methods/review.ts';
import type { WorktreeStore } from '../store/worktree-store.ts';
import { withMark } from './viewed.ts';

const format = {
  version: 1,
  schema: z.looseObject({
    byWorktree: z.record(z.string(), z.array(comment)).default({}),
    viewed: z.record(z.string(), z.array(viewedFile.loose())).default({}),
  }),
};

/** Unsent review comments, and the marks on viewed files. They last as long as their worktree, or its place in the trash. */
export class CommentStore {
  private readonly writes = new Queue();
  private isUnsaved = false;

  private constructor(private readonly file: StateFile<z.infer<typeof format.schema>>) {}

  static async open(project: Project, store: WorktreeStore): Promise<CommentStore> {
    const file = await StateFile.open(join(project.stateDir, 'comments.json'), format);
    const { byWorktree, viewed } = file.data;
    const entries = Object.keys({ ...byWorktree, ...viewed }).every((id) => store.find(id))
      ? []
      : await store.everything();
    const known = [...store.worktrees, ...entries.map(({ worktree }) => worktree)].map(({ id }) => id);
    Object.assign(file.data, { byWorktree: pick(byWorktree, known), viewed: pick(viewed, known) });
    return new CommentStore(file);
  }

  on(worktreeId: string): Comment[] {
    return this.file.data.byWorktree[worktreeId] ?? [];
  }

  /** By id, so that two terminals never overwrite each other's comments. */
  change(worktreeId: string, save: Comment[], drop: string[]): Promise<void> {
    const byId = new Map([...this.on(worktreeId), ...save].map((each) => [each.id, each]));
    this.file.data.byWorktree[worktreeId] = [...byId.values()].filter(({ id }) => !drop.includes(id));
    return this.save();
  }

  viewedIn(worktreeId: string): ViewedFile[] {
    return this.file.data.viewed[worktreeId] ?? [];
  }

  mark(worktreeId: string, file: ViewedFile, isViewed: boolean): Promise<void> {
    this.file.data.viewed[worktreeId] = withMark(this.viewedIn(worktreeId), file, isViewed);
    return this.save();
  }

  private save(): Promise<void> {
    this.isUnsaved = true;
    // Every key is a change. One write serves all that came while the last was under way.
    return this.writes.run(async () => {
      if (!this.isUnsaved) return;
      this.isUnsaved = false;
      await this.file.save().catch((error: unknown) => {
        this.isUnsaved = true;
        throw error;
      });
    });
  }
}
