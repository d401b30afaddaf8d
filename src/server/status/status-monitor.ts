import { EventEmitter } from 'node:events';
import { basename } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { Queue } from '../../base/queue.ts';
import { Timers } from '../../base/timers.ts';
import { loadSettings } from '../../config/settings.ts';
import { currentBranch } from '../../git/refs.ts';
import type { ShellPool } from '../../git/shell-pool.ts';
import type { Overview } from '../../protocol/api.ts';
import { type CheckoutStatus, type Conflicts, type SessionInfo, summariseTask } from '../../protocol/sessions.ts';
import { findAdoptable } from '../../worktree/adopt/find.ts';
import { Forecaster, type WorktreeForecast } from '../../worktree/forecast/forecaster.ts';
import type { Repository } from '../../worktree/repository.ts';
import { StatusReader, UNKNOWN_STATUS } from '../../worktree/status/status.ts';
import { isNonGit, type Worktree } from '../../worktree/store/records.ts';
import { FolderWatch } from '../../worktree/watch/folder-watch.ts';
import type { SessionChecks } from '../ahead/session-checks.ts';
import { queuedRows } from '../backlog/rows.ts';
import type { PortWatch } from '../beside/port-watch.ts';
import type { Following } from '../following/following.ts';
import { needOf } from '../inbox/need.ts';
import type { Terminals } from '../panes/terminals.ts';
import { nameFor } from '../sessions/names.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { changesWorktreeList, concerns } from './git-changes.ts';
import { Throttle } from './throttle.ts';

/** Ten agents are always editing something. Even so, and after a slow round, a conflict must show within seconds. */
const FORECAST_PACE = { backsOff: true, maxPauseMs: 3500 };
/** A pane that keeps printing is heard from this often. */
const LISTEN_AGAIN_MS = 1000;
/** Git here knows nothing of a folder on a host. */
const ON_A_HOST: CheckoutStatus = { ...UNKNOWN_STATUS, dirty: null };

interface Tracked {
  worktree?: Worktree;
  reader: StatusReader;
  status?: CheckoutStatus;
  watch?: FolderWatch;
  refresh: Throttle;
  refsChanged: boolean;
  /** The paths that have changed since the last reading; undefined if any may have. */
  touched?: Set<string>;
}

/** Keeps each checkout's status and conflicts current while someone is looking, and does nothing at all otherwise. */
export class StatusMonitor extends EventEmitter<{ change: [] }> {
  private mainBranch: string | null = null;
  private adoptable = 0;
  /** By worktree id; null is the main checkout. */
  private readonly tracked = new Map<string | null, Tracked>();
  private readonly reads = new Queue();
  private gitWatch?: FolderWatch;
  private readonly forecaster: Forecaster;
  private outlooks: WorktreeForecast[] = [];
  /** In a queue of its own, so that trial merges never hold up a status. */
  private readonly lookAhead = new Throttle(new Queue(), () => this.updateOutlooks(), FORECAST_PACE);
  private readonly recount = new Throttle(new Queue(), () => this.countAdoptable());
  private readonly repository: Repository;
  private readonly shellPool: ShellPool;
  private readonly timers = new Timers();

  constructor(
    repository: Repository,
    private readonly sessions: Sessions,
    private readonly ports: PortWatch,
    private readonly sessionChecks: SessionChecks,
    private readonly following: Following,
    terminals: Terminals,
  ) {
    super();
    const [git, shellPool] = repository.git.withShellPool();
    this.repository = { ...repository, git };
    this.shellPool = shellPool;
    this.forecaster = new Forecaster(this.repository);
    this.setMaxListeners(0);
    sessions.on('change', () => this.update());
    ports.on('change', () => this.emit('change'));
    following.on('change', () => this.emit('change')).on('landed', () => this.gitChanged([]));
    terminals.on('output', ({ id }) => this.stir(id));
  }

  /** For the sidebar, from what was last read. */
  overview(): Overview {
    const { root, hasGit } = this.repository.project;
    const pending: string[] = [];
    const sessions = this.sessions.shown.map((session): SessionInfo => {
      const status = this.tracked.get(session.record.worktreeId)?.status;
      if (!status) pending.push(session.record.id);
      const planned = this.sessions.arriving.get(session);
      if (planned) return { ...this.describe(session, UNKNOWN_STATUS), state: 'setup', path: '', branch: planned };
      const branch = session.worktree?.branch ?? this.mainBranch;
      return this.describe(session, status ?? { ...UNKNOWN_STATUS, branch });
    });
    // A task whose worktree is being made has its row already.
    sessions.push(...queuedRows(this.sessions).filter(({ id }) => !pending.includes(id)));
    return {
      project: { root, name: basename(root), branch: this.mainBranch, hasGit },
      sessions,
      pending,
      adoptable: this.adoptable,
    };
  }

  /** A session as clients see it. */
  describe(session: Session, status: CheckoutStatus, outlooks = this.outlooks): SessionInfo {
    const { id, name, agent, exitCode, worktreeId, unseenSince, conversation, prompt, host } = session.record;
    const { isInterrupted, lastState, whenReady } = session.record;
    const { watch, worktree } = session;
    return {
      name,
      host: host?.name ?? null,
      agent,
      model: session.record.model,
      plan: session.record.plan,
      state: worktree && status.problem ? 'broken' : session.state,
      stateSince: worktree && status.problem ? null : session.stateSince,
      pid: session.pid,
      exitCode,
      isolated: worktreeId !== null,
      keepsBranch: session.worktree?.keepsBranch,
      adopted: session.worktree?.adopted,
      path: session.pathIn(this.repository.project),
      target: worktree?.target ?? null,
      ...(host ? ON_A_HOST : status),
      ...conflictsIn(this.sessions, outlooks, worktreeId),
      port: worktree?.port?.first ?? null,
      parent: this.sessions.ancestorsOf(session)[0]?.record.name ?? null,
      beside: this.sessions.ownerOf(session)?.record.name ?? null,
      listening: this.ports.portsOf(session),
      guarded: watch?.hooks.isGuarded ?? false,
      unguarded: watch?.hooks.unguarded ?? null,
      detail: session.detail,
      doing: session.doing,
      usage: session.usage,
      need: needOf(session) ?? this.following.needsOf(session)[0] ?? null,
      whenReady: whenReady && { ...whenReady },
      queued: null,
      check: this.sessionChecks.describe(session),
      pullRequest: this.following.describe(session),
      unseen: unseenSince !== null,
      waitingSince: session.waitingSince,
      conversation: conversation?.id ?? null,
      task: summariseTask(prompt),
      interrupted: isInterrupted && !session.isRunning ? lastState : null,
      id,
    };
  }

  /** Asks git now, not the sidebar's cache. */
  async describeNow(repository: Repository, session: Session): Promise<SessionInfo> {
    if (session.record.host) return this.describe(session, UNKNOWN_STATUS);
    const [status] = await Promise.all([
      new StatusReader(repository, session.worktree).read(),
      this.ports.read(),
      this.verifyChecks(repository, [session]),
    ]);
    return this.describe(session, status);
  }

  async verifyChecks(repository: Repository, sessions: Session[]): Promise<void> {
    for (const session of sessions) await this.sessionChecks.verify(session, repository);
  }

  /** For checkouts that have just been read. Commands and the sidebar share the verdicts that still hold. */
  forecast(checkouts: Iterable<Pick<Tracked, 'worktree' | 'reader'>>): Promise<WorktreeForecast[]> {
    return this.forecaster.forecast(
      [...checkouts].flatMap(({ worktree, reader: { snapshot } }) =>
        worktree && snapshot ? [{ worktree, snapshot }] : [],
      ),
    );
  }

  /** Returns the function that ends the subscription. */
  subscribe(listener: () => void): () => void {
    this.on('change', listener);
    this.update();
    return () => {
      this.off('change', listener);
      this.update();
    };
  }

  /** A session has printed, or the user has turned to it. Where not all is watched, that is the cue to look sooner. */
  stir(sessionId: string): void {
    const session = this.sessions.find(sessionId);
    const watch = session && this.tracked.get(session.record.worktreeId)?.watch;
    if (!watch?.isPartial) return;
    watch.stir();
    this.gitWatch?.stir();
    this.listenToPanes();
  }

  private listenToPanes(): void {
    this.timers.after('listen', LISTEN_AGAIN_MS, () => {
      for (const session of this.sessions.all)
        if (session.pid !== null && this.tracked.get(session.record.worktreeId)?.watch?.isPartial)
          session.watchOutput(Number.MAX_SAFE_INTEGER);
    });
  }

  private update(): void {
    const isWatched = this.listenerCount('change') > 0;
    this.ports.follow(isWatched);
    const wanted = new Set(isWatched ? this.sessions.all.map(({ record }) => record.worktreeId) : []);
    for (const [id, { watch, refresh }] of this.tracked) {
      if (wanted.has(id)) continue;
      watch?.close();
      refresh.close();
      this.tracked.delete(id);
      this.outlooks = this.outlooks.filter(({ worktree }) => worktree.id !== id);
    }
    for (const id of wanted) if (!this.tracked.has(id)) this.track(id);
    if (isWatched) this.listenToPanes();

    if (isWatched && this.repository.project.hasGit) {
      this.shellPool.open();
      this.gitWatch ??= FolderWatch.ofGitFolder(this.repository.project, (paths) => this.gitChanged(paths));
    } else {
      this.shellPool.close();
      this.gitWatch?.close();
      this.gitWatch = undefined;
    }
    this.emit('change');
  }

  private track(id: string | null): void {
    const { project, store, git } = this.repository;
    const worktree = store.find(id);
    if (id !== null && !worktree) return;
    const inCheckout = git.at(worktree?.path ?? project.root);
    const reader = new StatusReader(this.repository, worktree);
    const refresh = new Throttle(this.reads, async () => {
      const onlyFilesChanged = !entry.refsChanged;
      // A reading that found a problem may not have looked at the paths that it was given.
      const touched = entry.touched && !entry.status?.problem ? [...entry.touched] : undefined;
      Object.assign(entry, { refsChanged: false, touched: new Set() });
      const status = await reader.read(onlyFilesChanged, touched);
      if (!onlyFilesChanged) await entry.watch?.heedTrackedFiles(inCheckout);
      // An edit can make a conflict and leave every count as it was.
      if (worktree) this.lookAhead.request();
      if (worktree) await this.verifyChecks(this.repository, this.sessions.inWorktree(worktree.id));
      if (isDeepStrictEqual(status, entry.status)) return;
      entry.status = status;
      this.emit('change');
    });
    const entry: Tracked = { worktree, reader, refresh, refsChanged: true };
    if (worktree ? !isNonGit(worktree) : project.hasGit && !project.bare) {
      entry.watch = FolderWatch.ofCheckout(this.repository, worktree, (paths) => {
        if (paths.length === 0) entry.touched = undefined;
        for (const path of paths) entry.touched?.add(path);
        refresh.request();
        // It may have taken watches from the others.
        this.listenToPanes();
      });
    }
    this.tracked.set(id, entry);
    refresh.request();
  }

  private async updateOutlooks(): Promise<void> {
    const outlooks = await this.forecast(this.tracked.values());
    const shown = (): Conflicts[] =>
      [...this.tracked.keys()].map((id) => conflictsIn(this.sessions, this.outlooks, id));
    const before = shown();
    this.outlooks = outlooks.filter(({ worktree }) => this.tracked.has(worktree.id));
    if (!isDeepStrictEqual(shown(), before)) this.emit('change');
  }

  /** No paths means that anything may have changed. */
  private gitChanged(paths: string[]): void {
    if (paths.length === 0 || paths.some((path) => path === 'HEAD' || path.startsWith('reftable')))
      void this.readMainBranch();
    if (paths.length === 0 || paths.some(changesWorktreeList)) this.recount.request();
    for (const entry of this.tracked.values()) {
      const { worktree, status } = entry;
      const branches = [status?.branch, worktree?.branch, worktree?.target].filter((name) => typeof name === 'string');
      if (paths.length > 0 && !paths.some((path) => concerns(path, branches, worktree))) continue;
      entry.refsChanged = true;
      entry.refresh.request();
    }
  }

  private async countAdoptable(): Promise<void> {
    const target = async (): Promise<string | undefined> =>
      (await loadSettings(this.repository.project, process.env)).target;
    const { length } = await findAdoptable(this.repository, target).catch(() => []);
    if (length === this.adoptable) return;
    this.adoptable = length;
    this.emit('change');
  }

  private async readMainBranch(): Promise<void> {
    this.mainBranch = await currentBranch(this.repository.git).catch(() => null);
    this.emit('change');
  }
}

type Rival = { name: string; files: string[] };

/** Those of `among` that this one conflicts with. */
export function rivalsOf(sessions: Sessions, { withOthers }: WorktreeForecast, among: WorktreeForecast[]): Rival[] {
  return among.flatMap(({ worktree }) => {
    const files = withOthers.get(worktree.id);
    const name = files && nameFor(sessions, worktree);
    return files && name ? [{ name, files }] : [];
  });
}

function conflictsIn(sessions: Sessions, outlooks: WorktreeForecast[], worktreeId: string | null): Conflicts {
  const outlook = outlooks.find(({ worktree }) => worktree.id === worktreeId);
  return {
    conflictsWith: outlook ? rivalsOf(sessions, outlook, outlooks).map(({ name }) => name) : [],
    conflictsWithTarget: Boolean(outlook?.withTarget.length),
  };
}
