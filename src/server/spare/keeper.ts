import { basename, dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { unbound } from '../../base/environment.ts';
import { exists, listIfPresent } from '../../base/files.ts';
import { loadSettings, type Settings } from '../../config/settings.ts';
import { countEntries } from '../../git/index-file.ts';
import { bytesUnder, deleteAll } from '../../os/bulk-files.ts';
import { isNearlyFull } from '../../os/disk-room.ts';
import type { SweepItem } from '../../protocol/sessions.ts';
import { chooseStartPoint } from '../../worktree/create/start-point.ts';
import { GitHooks } from '../../worktree/git-hooks/git-hooks.ts';
import type { Repository, RunProgram } from '../../worktree/repository.ts';
import { rulesOutSpare } from '../../worktree/spare/conditions.ts';
import { canReach, makeSpare } from '../../worktree/spare/make.ts';
import { deleteLeftovers, dropSpare, readSpare, readySpare, sparesFolder } from '../../worktree/spare/store.ts';
import { adminDir } from '../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { NICENESS, programRunner } from '../checks/run-program.ts';
import type { KeptInstalls } from '../installs/kept-installs.ts';
import type { Log } from '../process/log.ts';
import { repeat, until } from '../process/waiting.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { deleteAbandoned } from './abandoned.ts';
import { Chores } from './chores.ts';

/** With fewer files it was a filter or a busy machine that took the time, and a spare would not help. */
const SLOW_CHECKOUT = { ms: 500, files: 3000 };
const SLOW_INSTALL_MS = 2000;
/** How long sessions that are being set up go first. A setup command may never end. */
const SETUP_PATIENCE_MS = 30_000;
/** An agent that has just started gets the disk to itself for this long. */
const HEAD_START_MS = 1000;
const MAX_UNUSED_MS = 3 * 24 * 60 * 60 * 1000;
const REVIEW_EVERY_MS = 60 * 60 * 1000;

/**
 * Decides when the spare checkout and the kept installs are made and deleted. It never takes the lock, so no operation
 * waits for it.
 */
export class SpareKeeper {
  private readonly forCheckout: Chores;
  private readonly forInstalls: Chores;
  private lastStartMs = 0;

  constructor(
    private readonly repository: Repository,
    private readonly sessions: Sessions,
    private readonly installs: KeptInstalls,
    log: Log,
  ) {
    this.forCheckout = new Chores('spare checkout', repository.project.stateDir, log);
    this.forInstalls = new Chores('spare install', repository.project.stateDir, log);
    installs.onInstall = (caller, { tookMs, wasKept }) =>
      this.noteInstall(caller.repository, wasKept || tookMs >= SLOW_INSTALL_MS);
  }

  get isIdle(): boolean {
    return this.forCheckout.isIdle && this.forInstalls.isIdle;
  }

  start(): void {
    const { repository } = this;
    const reviewAll = async (): Promise<void> => {
      this.review(repository);
      this.forCheckout.add((signal) =>
        deleteAbandoned(MAX_UNUSED_MS, (path) => deleteSlowly(repository.env, signal)(dirname(path), [basename(path)])),
      );
    };
    void reviewAll();
    repeat(REVIEW_EVERY_MS, reviewAll);
  }

  /** Resolves once its programs have ended. What they leave is deleted by the next server. */
  async close(): Promise<void> {
    await Promise.all([this.forCheckout.close(), this.forInstalls.close()]);
  }

  /** For each worktree that has been made. `repository` is that of whoever asked for it. */
  noteCreation(repository: Repository, worktree: Worktree): void {
    const { project, git, env } = repository;
    this.lastStartMs = Date.now();
    this.forCheckout.add(async (signal) => {
      const { spare, target, setupCommand } = await loadSettings(project, env);
      if (!spare) this.review(repository);
      if (worktree.hooked || !(spare === 'auto' ? await this.wasSlow(worktree) : spare)) return;
      const hooks = worktree.ranHook ? await GitHooks.find(repository, worktree) : undefined;
      if (await rulesOutSpare(git, worktree.base, { setupCommand, hooks })) return;
      await this.giveWay(signal);
      await this.tidyCheckout(spare, env, signal);
      if ((await exists(readySpare(project).path)) || !(await canReach(repository, dirname(worktree.path)))) return;
      // Never the session's own start, which may hold a parent's uncommitted files.
      const { commit } = await chooseStartPoint(git, target);
      await this.forCheckout
        .whileThereIsRoom(signal, (limit) => makeSpare(repository, commit, inBackground(env, limit)))
        .finally(() => this.tidyCheckout(spare, env, signal));
    });
  }

  async sweep(dryRun: boolean): Promise<SweepItem[]> {
    const { project } = this.repository;
    const folder = sparesFolder(project);
    const reason = 'it only lets the next session start sooner';
    const items: SweepItem[] = [];
    const list = (name: string, bytes: number): unknown =>
      items.push({ name, kind: 'spare', removed: true, bytes, reason });
    if ((await listIfPresent(folder)).length > 0) list('spare checkout', await bytesUnder([folder]));
    if (!(await this.installs.isEmpty())) list('kept installs', await this.installs.bytes());
    if (dryRun) return items;
    await Promise.all([
      this.forCheckout.interrupt(() => dropSpare(project).then(() => deleteLeftovers(project))),
      this.forInstalls.interrupt(() => this.installs.removeAll()),
    ]);
    return items;
  }

  private noteInstall({ project, env }: Repository, wasSlow: boolean): void {
    this.forInstalls.add(async (signal) => {
      const { spare } = await loadSettings(project, env);
      if (!(spare === 'auto' ? wasSlow : spare)) return;
      await this.giveWay(signal);
      await this.forInstalls.whileThereIsRoom(signal, (limit) => this.installs.prepare(limit));
    });
  }

  /** Deletes what is half made, and what is no longer worth its space. */
  private review({ project, env }: Repository): void {
    // Settings that cannot be read are reported to whoever runs a command.
    const setting = (): Promise<Settings['spare']> =>
      loadSettings(project, env).then(
        ({ spare }) => spare,
        () => 'auto',
      );
    this.forCheckout.add(async (signal) => this.tidyCheckout(await setting(), env, signal));
    this.forInstalls.add(async () => {
      const isUnwanted = !(await setting()) || (await isNearlyFull(project.stateDir));
      await (isUnwanted ? this.installs.removeAll() : this.installs.removeUnused(MAX_UNUSED_MS));
    });
  }

  private async tidyCheckout(spare: Settings['spare'], env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<void> {
    const { project } = this.repository;
    const madeMs = (await readSpare(readySpare(project)))?.fromMs ?? 0;
    const isExpired = Date.now() - madeMs > MAX_UNUSED_MS;
    if (!spare || isExpired || (await isNearlyFull(project.stateDir))) await dropSpare(project);
    await deleteLeftovers(project, deleteSlowly(env, signal));
  }

  /** One that was the spare counts, or there would be one only for every other session. */
  private async wasSlow(worktree: Worktree): Promise<boolean> {
    const { fromMs = 0, toMs = 0, spare } = worktree.checkedOut ?? {};
    if (!spare && toMs - fromMs < SLOW_CHECKOUT.ms) return false;
    return (await countEntries(join(adminDir(this.repository.project, worktree), 'index'))) >= SLOW_CHECKOUT.files;
  }

  /** To the sessions that are being made, and then to the start of their programs. */
  private async giveWay(signal: AbortSignal): Promise<void> {
    const { sessions } = this;
    const isQuiet = (): boolean => sessions.arriving.size === 0 && sessions.all.every(({ state }) => state !== 'setup');
    if (!isQuiet()) {
      await until(sessions, 'change', isQuiet, { signal, timeoutMs: SETUP_PATIENCE_MS });
      this.lastStartMs = Date.now();
    }
    await delay(Math.max(0, this.lastStartMs + HEAD_START_MS - Date.now()), undefined, { signal });
  }
}

function deleteSlowly(env: NodeJS.ProcessEnv, signal: AbortSignal): typeof deleteAll {
  return async (folder, names) => {
    const { exitCode } = await inBackground(env, signal)(['rm', '-rf', '--', ...names], folder);
    if (exitCode !== 0) await deleteAll(folder, names);
  };
}

function inBackground(env: NodeJS.ProcessEnv, signal: AbortSignal): RunProgram {
  return programRunner({ env: unbound(env), signal, niceness: NICENESS.low });
}
