import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { unbound } from '../../base/environment.ts';
import { exists, listIfPresent } from '../../base/files.ts';
import { Queue } from '../../base/queue.ts';
import { loadSettings, type Settings } from '../../config/settings.ts';
import { countEntries } from '../../git/index-file.ts';
import { bytesUnder, deleteAll } from '../../os/bulk-files.ts';
import { isNearlyFull } from '../../os/disk-room.ts';
import type { SweepItem } from '../../protocol/sessions.ts';
import { chooseStartPoint } from '../../worktree/create/start-point.ts';
import type { Repository, RunProgram } from '../../worktree/repository.ts';
import { canReach, makeSpare } from '../../worktree/spare/make.ts';
import { deleteLeftovers, dropSpare, readSpare, readySpare, sparesFolder } from '../../worktree/spare/store.ts';
import { adminDir } from '../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { programRunner } from '../checks/run-program.ts';
import type { Lock } from '../process/lock.ts';
import type { Log } from '../process/log.ts';
import { repeat, unlessAborted } from '../process/waiting.ts';

/** With fewer files it was a filter or a busy machine that took the time, and a spare would not help. */
const SLOW_CHECKOUT = { ms: 500, files: 3000 };
/** An agent that has just started gets the disk to itself for this long. */
const HEAD_START_MS = 1000;
const MAX_UNUSED_MS = 3 * 24 * 60 * 60 * 1000;
const REVIEW_EVERY_MS = 60 * 60 * 1000;
const DISK_LOOK_MS = 500;

type Chore = (run: RunProgram, signal: AbortSignal) => Promise<void>;

/** Decides when to make and delete what lets the next session start at once. It never holds the lock, so nothing waits for it. */
export class SpareKeeper {
  private readonly chores = new Queue();
  /** Ends the chores that have been asked for so far. */
  private aborter = new AbortController();
  private isClosed = false;

  constructor(
    private readonly repository: Repository,
    private readonly lock: Lock,
    private readonly log: Log,
  ) {}

  get isIdle(): boolean {
    return this.chores.isIdle;
  }

  start(): void {
    const { project, env } = this.repository;
    const review = (): Promise<void> =>
      this.enqueue(env, async (run) => this.tidy(await loadSettings(project, env), run));
    void review();
    repeat(REVIEW_EVERY_MS, review);
  }

  /** Resolves once its programs have ended. What they leave is deleted by the next server. */
  close(): Promise<void> {
    this.isClosed = true;
    return this.interrupt();
  }

  /** For each worktree that has been made. `repository` is that of whoever asked for it. */
  noteCreation(repository: Repository, worktree: Worktree): void {
    const { project, git, env } = repository;
    if (worktree.hooked) return;
    void this.enqueue(env, async (run, signal) => {
      const settings = await loadSettings(project, env);
      const isWanted = settings.spare === 'auto' ? await this.wasSlow(worktree) : settings.spare;
      if (isWanted) await this.giveWay(worktree, signal);
      await this.tidy(settings, run);
      if (!isWanted || (await exists(readySpare(project).path))) return;
      if (!(await canReach(repository, dirname(worktree.path)))) return;
      // Never the session's own start, which may hold a parent's uncommitted files.
      const { commit } = await chooseStartPoint(git, settings.target);
      await this.whileThereIsRoom(env, signal, async (guarded) => {
        if (await makeSpare(repository, commit, guarded)) this.log.info('a spare checkout is ready');
      }).finally(() => signal.aborted || this.tidy(settings, run));
    });
  }

  async sweep(dryRun: boolean): Promise<SweepItem[]> {
    const { project } = this.repository;
    const sweepAll = async (): Promise<SweepItem[]> => {
      const folder = sparesFolder(project);
      const bytes = (await listIfPresent(folder)).length > 0 ? await bytesUnder([folder]) : undefined;
      if (!dryRun) await dropSpare(project).then(() => deleteLeftovers(project));
      const reason = 'it only lets the next session start sooner';
      return bytes === undefined ? [] : [{ name: 'spare checkout', kind: 'spare', removed: true, bytes, reason }];
    };
    if (dryRun) return sweepAll();
    void this.interrupt();
    return this.chores.run(sweepAll);
  }

  private async wasSlow(worktree: Worktree): Promise<boolean> {
    const { fromMs = 0, toMs = 0, wasSpare } = worktree.checkedOut ?? {};
    if (!wasSpare && toMs - fromMs < SLOW_CHECKOUT.ms) return false;
    return (await countEntries(join(adminDir(this.repository.project, worktree), 'index'))) >= SLOW_CHECKOUT.files;
  }

  /** To the creations under way, and to the program that has just started. */
  private async giveWay({ checkedOut }: Worktree, signal: AbortSignal): Promise<void> {
    await unlessAborted(this.lock.settled(), signal);
    await delay(Math.max(0, (checkedOut?.toMs ?? 0) + HEAD_START_MS - Date.now()), undefined, { signal });
  }

  /** Deletes what is half made, and what is no longer worth its space. */
  private async tidy({ spare }: Settings, run: RunProgram): Promise<void> {
    const { project } = this.repository;
    if (await exists(readySpare(project).path)) {
      const madeMs = (await readSpare(readySpare(project)))?.fromMs ?? 0;
      const isExpired = Date.now() - madeMs > MAX_UNUSED_MS;
      if (!spare || isExpired || (await isNearlyFull(project.stateDir))) await dropSpare(project);
    }
    await deleteLeftovers(project, async (folder, names) => {
      if ((await run(['rm', '-rf', '--', ...names], folder)).exitCode !== 0) await deleteAll(folder, names);
    });
  }

  /** How much a chore will write is not known beforehand, so it is ended if the disk fills up. */
  private async whileThereIsRoom(env: NodeJS.ProcessEnv, outer: AbortSignal, chore: Chore): Promise<void> {
    const { stateDir } = this.repository.project;
    const filled = new AbortController();
    const look = async (): Promise<void> => {
      if (await isNearlyFull(stateDir).catch(() => true)) filled.abort();
    };
    const signal = AbortSignal.any([outer, filled.signal]);
    const timer = setInterval(look, DISK_LOOK_MS);
    try {
      await look();
      signal.throwIfAborted();
      await chore(inBackground(env, signal), signal);
    } catch (error) {
      if (!filled.signal.aborted) throw error;
      this.log.info('nothing is kept ready, since the disk is nearly full');
    } finally {
      clearInterval(timer);
    }
  }

  private interrupt(): Promise<void> {
    this.aborter.abort();
    this.aborter = new AbortController();
    return this.chores.run(async () => {});
  }

  /** A failure costs only time, so it goes no further than the log. */
  private async enqueue(env: NodeJS.ProcessEnv, chore: Chore): Promise<void> {
    const { signal } = this.aborter;
    if (this.isClosed) return;
    await this.chores
      .run(() => chore(inBackground(env, signal), signal), signal)
      .catch((error: unknown) => signal.aborted || this.log.error('keeping a spare', error));
  }
}

function inBackground(env: NodeJS.ProcessEnv, signal: AbortSignal): RunProgram {
  return programRunner({ env: unbound(env), signal, isBackground: true });
}
