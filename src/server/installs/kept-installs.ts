import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { mapAsync } from 'es-toolkit';
import { reportOf } from '../../base/errors.ts';
import { exists } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { Queue } from '../../base/queue.ts';
import { isNearlyFull } from '../../os/disk-room.ts';
import { findInputs, type Inputs, type InstallOrder } from '../../worktree/installs/inputs.ts';
import { type Contents, InstallStore, type KeptInstall } from '../../worktree/installs/store.ts';
import { type Builder, buildInstall } from '../../worktree/installs/workshop.ts';
import { NICENESS, programRunner } from '../checks/run-program.ts';
import type { Log } from '../process/log.ts';
import { unlessAborted } from '../process/waiting.ts';
import type { Caller } from '../rpc/caller.ts';

/** No one sees a build's output, so one that hangs must end by itself. */
const BUILD_TIMEOUT_MS = 20 * 60 * 1000;

/** One making of a kept install. It is given up when no one waits for it any more. */
interface Build {
  isBackground: boolean;
  waiters: number;
  aborter: AbortController;
  done: Promise<void>;
}

/** Whom an install is for. */
export interface Installer {
  caller: Caller;
  signal: AbortSignal;
  say(line: string): void;
}

/** Decides which installs are kept, and who makes them. None of its failures fails an install. */
export class KeptInstalls {
  /** Called when a session has had an install that is kept, or could be. */
  onInstall: (caller: Caller, install: { tookMs: number; wasKept: boolean }) => void = () => {};
  /** For copying and finishing, which are light beside whole installs and must not wait for those. */
  readonly turns = new Queue(2 * availableParallelism());
  private readonly store: InstallStore;
  /** For each folder, what a session last installed there. So the user has approved of running it. */
  private readonly wanted = new Map<string, Inputs>();
  /** The key of each ordinary install that is running or waiting to. */
  private readonly underWay: string[] = [];
  private readonly builds = new Map<string, Build>();
  /** The keys that this server does not try again. */
  private readonly failed = new Set<string>();

  constructor(
    private readonly project: Project,
    private readonly log: Log,
  ) {
    this.store = new InstallStore(project);
  }

  /** Undefined if no kept install can serve this order. Call it before anyone has worked in the checkout. */
  async inputsOf(caller: Caller, order: InstallOrder): Promise<Inputs | undefined> {
    try {
      const hasInstall = await exists(join(order.checkout, order.folder, 'node_modules'));
      if (hasInstall || (await caller.settings()).spare === false) return undefined;
      return await findInputs(caller.repository.git, order);
    } catch (error) {
      this.log.error('Looking for a kept install', error);
      return undefined;
    }
  }

  async find({ key }: Inputs): Promise<KeptInstall | undefined> {
    return this.failed.has(key) ? undefined : this.store.find(key).catch(() => undefined);
  }

  /**
   * A session's install. `reuse` says whether the kept install has served. The first of several sessions at once installs
   * in its pane, where it can show a failure and ask for a password. The others share one install that is then kept.
   */
  async install(
    { caller, signal, say }: Installer,
    inputs: Inputs,
    reuse: (kept: KeptInstall) => Promise<boolean>,
    installAfresh: () => Promise<boolean>,
  ): Promise<void> {
    const { key, folder } = inputs;
    const startMs = Date.now();
    let kept = await this.find(inputs);
    const isShared = this.underWay.includes(key) || this.builds.get(key)?.isBackground === false;
    this.underWay.push(key);
    try {
      if (!kept && isShared && (await this.mayBuild(inputs))) {
        say('Other new worktrees need the same packages. Installing them once for all…');
        await this.build(inputs, signal, false);
        kept = await this.find(inputs);
        if (!kept) say('That did not work, so this worktree installs its own.');
      }
      const wasKept = kept !== undefined && (await reuse(kept));
      if (!wasKept && !(await installAfresh())) return;
      // The project is sound, so the fault lay with what was kept.
      if (kept && !wasKept) return await this.giveUp(key, 'An ordinary install succeeded where the kept one failed.');
      this.wanted.set(folder, inputs);
      this.onInstall(caller, { tookMs: Date.now() - startMs, wasKept });
    } finally {
      this.underWay.splice(this.underWay.indexOf(key), 1);
    }
  }

  /** Returns whether the checkout now has the install's folders. If not, it is as it was. */
  async place({ signal, say }: Installer, kept: KeptInstall, checkout: string, mayMove: boolean): Promise<boolean> {
    const places = kept.folders.map((folder) => join(checkout, kept.folder, folder));
    if ((await mapAsync(places, exists)).includes(true)) return false;
    try {
      const isMoved = await this.store.place(kept, checkout, mayMove, signal);
      say(`${isMoved ? 'Moved in a ready' : 'Copied a kept'} install of the same lockfile.`);
      return true;
    } catch (error) {
      await this.store.takeBack(kept, checkout);
      signal.throwIfAborted();
      this.log.error('Copying a kept install', error);
      say('A kept install could not be copied. Installing afresh.');
      return false;
    }
  }

  /** After a command that finishes a kept install has failed. */
  takeBack({ say }: Installer, kept: Contents, checkout: string): Promise<void> {
    say('That failed with the kept install. Installing afresh.');
    return this.store.takeBack(kept, checkout);
  }

  /** Keeps what sessions last installed, and puts a copy of each aside, at low priority. */
  async prepare(signal: AbortSignal): Promise<void> {
    for (const inputs of this.wanted.values()) {
      if (!(await this.find(inputs)) && (await this.mayBuild(inputs))) await this.build(inputs, signal, true);
      const kept = await this.find(inputs);
      if (kept)
        await this.store.makeReady(kept, signal).catch((error) => this.note('Copying a kept install', error, signal));
      signal.throwIfAborted();
    }
  }

  removeAll(): Promise<void> {
    this.wanted.clear();
    return this.store.remove(() => true);
  }

  removeUnused(maxAgeMs: number): Promise<void> {
    return this.store.remove(({ usedAtMs }) => Date.now() - usedAtMs > maxAgeMs);
  }

  bytes(): Promise<number> {
    return this.store.bytes();
  }

  async isEmpty(): Promise<boolean> {
    return (await this.store.all()).length === 0;
  }

  private async mayBuild({ key }: Inputs): Promise<boolean> {
    return !this.failed.has(key) && !(await isNearlyFull(this.project.stateDir));
  }

  /** Waits for the build of these inputs, and starts it if need be. No one in a hurry waits for one at low priority. */
  private async build(inputs: Inputs, signal: AbortSignal, isBackground: boolean): Promise<void> {
    const earlier = this.builds.get(inputs.key);
    const serves = earlier && !earlier.aborter.signal.aborted && (isBackground || !earlier.isBackground);
    const build = serves ? earlier : this.startBuild(inputs, isBackground, earlier);
    build.waiters++;
    try {
      await unlessAborted(build.done, signal);
    } finally {
      if (--build.waiters === 0) {
        build.aborter.abort();
        await build.done;
      }
    }
  }

  private startBuild(inputs: Inputs, isBackground: boolean, replaced?: Build): Build {
    const { project, store, builds } = this;
    const { key } = inputs;
    const aborter = new AbortController();
    const signal = AbortSignal.any([aborter.signal, AbortSignal.timeout(BUILD_TIMEOUT_MS)]);
    const niceness = isBackground ? NICENESS.low : undefined;
    const runnerWith: Builder['runnerWith'] = (env) => programRunner({ env, signal, niceness });
    const make = async (): Promise<void> => {
      replaced?.aborter.abort();
      await replaced?.done;
      try {
        if (await store.find(key)) return;
        await store.add(key, (destination) => buildInstall({ project, signal, runnerWith }, inputs, destination));
        this.log.info(`Kept the install in ./${inputs.folder}`);
      } catch (error) {
        if (!aborter.signal.aborted) await this.giveUp(key, reportOf(error).message);
      } finally {
        if (builds.get(key)?.aborter === aborter) builds.delete(key);
      }
    };
    const build = { isBackground, waiters: 0, aborter, done: make() };
    builds.set(key, build);
    return build;
  }

  private async giveUp(key: string, reason: string): Promise<void> {
    this.failed.add(key);
    this.log.info(`An install is not kept. ${reason}`);
    await this.store.remove((kept) => kept.key === key).catch((error) => this.log.error('Removing it', error));
  }

  private note(context: string, error: unknown, signal: AbortSignal): void {
    if (!signal.aborted) this.log.error(context, error);
  }
}
