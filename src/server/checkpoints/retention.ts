import { EventEmitter } from 'node:events';
import { join } from 'node:path';
import { difference, mapAsync } from 'es-toolkit';
import { listIfPresent, statIfPresent } from '../../base/files.ts';
import { checkpointsFolder } from '../../base/project.ts';
import { Queue } from '../../base/queue.ts';
import { Timers } from '../../base/timers.ts';
import { loadSettings } from '../../config/settings.ts';
import { bytesUnder, deleteTree } from '../../os/bulk-files.ts';
import { manifestsOf } from '../../worktree/checkpoints/list.ts';
import { expendable, thinnedOut } from '../../worktree/checkpoints/thinning.ts';
import type { Timeline } from '../../worktree/checkpoints/timeline.ts';
import { DAY_MS } from '../../worktree/remove/trash/expire.ts';
import type { Repository } from '../../worktree/repository.ts';
import type { Log } from '../process/log.ts';
import { repeat } from '../process/waiting.ts';
import type { Actions } from './actions.ts';
import type { Checkpointer } from './checkpointer.ts';

const MB = 1024 * 1024;
const MIN_FREED_SHARE = 0.1;
/** Each thinning writes a worktree's objects afresh, so it is not done for every checkpoint that comes of age. */
const THINNING_MS = 60 * 60 * 1000;
/** Soon enough for a server that is about to leave, and late enough to cover several checkpoints. */
const AFTER_CHECKPOINT_MS = 1500;

/** Keeps a project's checkpoints within their limits of age and size. */
export class Retention extends EventEmitter<{ news: [text: string] }> {
  private readonly rounds = new Queue();
  private readonly timers = new Timers();

  constructor(
    private readonly repository: Repository,
    private readonly checkpointer: Checkpointer,
    private readonly actions: Actions,
    private readonly log: Log,
  ) {
    super();
  }

  get isIdle(): boolean {
    return this.rounds.isIdle;
  }

  start(): void {
    this.timers.after('round', AFTER_CHECKPOINT_MS, () => void this.round(true));
    repeat(THINNING_MS, () => this.round(true));
    this.checkpointer.on('grown', () => this.timers.after('round', AFTER_CHECKPOINT_MS, () => void this.round(false)));
  }

  private round(thins: boolean): Promise<void> {
    const { repository, checkpointer, actions } = this;
    const { project, store } = repository;
    const run = async (): Promise<void> => {
      const ids = await listIfPresent(checkpointsFolder(project));
      if (ids.length === 0) return;
      const { trashDays, checkpointMegabytes } = await loadSettings(project, process.env);
      await actions.forget(({ time }) => Date.parse(time) < Date.now() - trashDays * DAY_MS);
      const live = store.worktrees.filter(({ id }) => ids.includes(id));
      const timelines = await mapAsync(live, (worktree) => checkpointer.timelineOf(worktree));
      for (const timeline of timelines)
        await timeline.thin((list) => (thins ? thinnedOut(list, actions.pinned, Date.now()) : []));
      await this.makeRoom(timelines, checkpointMegabytes);
    };
    return this.rounds.run(run).catch((error: unknown) => this.log.error('thinning checkpoints', error));
  }

  /** Those of removed worktrees go first, since the trash has their work. Then the older half of the largest's. */
  private async makeRoom(timelines: Timeline[], megabytes: number): Promise<void> {
    const { project, store } = this.repository;
    const top = checkpointsFolder(project);
    let excess = (await bytesUnder([top])) - megabytes * MB;
    if (excess <= 0) return;
    const removed = await mapAsync(await listIfPresent(top), async (id) => ({
      id,
      stats: await statIfPresent(join(top, id)),
    }));
    for (const { id } of removed.sort((one, other) => (one.stats?.mtimeMs ?? 0) - (other.stats?.mtimeMs ?? 0))) {
      const bytes = excess > 0 && !store.find(id) ? await bytesUnder([join(top, id)]) : 0;
      if (bytes > 0 && !store.find(id)) await deleteTree(join(top, id));
      excess -= bytes;
    }

    // A little is not worth anyone's turns, as when it is what must stay that takes the space.
    const worthFreeing = (megabytes * MB * MIN_FREED_SHARE) / timelines.length;
    const candidates = await mapAsync(timelines, (timeline) => this.measure(timeline));
    const shortened = new Set<string>();
    while (excess > 0) {
      const largest = candidates.sort((one, other) => one.spare - other.spare).pop();
      if (!largest || largest.spare < worthFreeing) break;
      const { timeline } = largest;
      const olderHalf = <T>(items: T[]): T[] => items.slice(0, Math.ceil(items.length / 2));
      if ((await timeline.thin((list) => olderHalf(expendable(list, this.actions.pinned)))) === 0) continue;
      const now = await this.measure(timeline);
      excess -= largest.bytes - now.bytes;
      candidates.push(now);
      shortened.add(timeline.worktree.name);
    }
    const text = `Checkpoints took over ${megabytes} MB, so the oldest of ${[...shortened].join(', ')} are gone.`;
    if (shortened.size > 0) this.emit('news', `${text} To keep more, raise "checkpointMegabytes".`);
  }

  /** `spare` is what would be freed if all went that may. */
  private async measure(timeline: Timeline): Promise<{ timeline: Timeline; bytes: number; spare: number }> {
    const { list, storage } = timeline;
    const staying = difference(list.checkpoints, expendable(list, this.actions.pinned));
    const bytes = await bytesUnder([storage.folder]);
    return { timeline, bytes, spare: bytes - (await storage.bytesNeededBy(manifestsOf(staying))) };
  }
}
