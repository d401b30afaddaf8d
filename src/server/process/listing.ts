import type { Project } from '../../base/project.ts';
import { Queue } from '../../base/queue.ts';
import { forgetProject, isNoProject, rememberProject } from '../../protocol/connection/known-projects.ts';
import type { WorktreeStore } from '../../worktree/store/worktree-store.ts';
import type { Sessions } from '../sessions/sessions.ts';
import type { Log } from './log.ts';

/** Keeps this project's entry in the user's list of projects, by which the UIs of the others find it. */
export class Listing {
  private readonly writes = new Queue();
  private hasSessions?: boolean;

  constructor(
    private readonly project: Project,
    private readonly log: Log,
  ) {}

  /** The entry is written at each start, which tells those UIs that there is a server again. */
  follow(sessions: Sessions, store: WorktreeStore): Promise<void> {
    sessions.on('change', () => this.update(sessions, store));
    return this.update(sessions, store);
  }

  close(isRepositoryGone: boolean): Promise<void> {
    return this.write(async () => (isRepositoryGone ? forgetProject(this.project, process.env) : undefined));
  }

  private async update({ all, queued }: Sessions, { journal }: WorktreeStore): Promise<void> {
    const { project } = this;
    const hasSessions = all.length > 0 || queued.all.length > 0;
    if (hasSessions === this.hasSessions || isNoProject(project)) return;
    this.hasSessions = hasSessions;
    const known = { project, hasSessions, lastChange: journal.at(-1)?.time, pid: process.pid };
    await this.write(() => rememberProject(known, process.env));
  }

  private write(change: () => Promise<void>): Promise<void> {
    return this.writes.run(change).catch((error: unknown) => this.log.error('listing the project', error));
  }
}
