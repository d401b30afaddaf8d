import type { Project } from '../base/project.ts';
import { Queue } from '../base/queue.ts';
import type { Events, Method, Params, Results } from '../protocol/api.ts';
import type { Repository } from '../worktree/repository.ts';
import { CommentStore } from '../worktree/review/comment-store.ts';
import { WorkCommitter } from './branch/commit-work.ts';
import { CheckRunner, type NewCheckRunner, ScratchPool } from './checks/check-runner.ts';
import { Launcher } from './create/launcher.ts';
import { Collector } from './merge/collector.ts';
import { MergeQueue } from './merge/merge-queue.ts';
import { Merger } from './merge/merger.ts';
import { StoredQueue } from './merge/stored-queue.ts';
import type { Lock } from './process/lock.ts';
import type { Log } from './process/log.ts';
import { StuckHookWatch } from './process/stuck-hook.ts';
import { SharedFiles } from './project/shared-files.ts';
import { type Caller, Cancellations } from './rpc/caller.ts';
import { IdempotentCalls, Receipts } from './rpc/idempotent-calls.ts';
import type { PassphrasePrompts } from './rpc/passphrase-prompts.ts';
import { ActiveClient } from './screen/active-client.ts';
import { Alerts } from './screen/alerts.ts';
import type { OpenHistories, Viewer } from './screen/viewer.ts';
import { Lifecycle } from './sessions/lifecycle.ts';
import type { Sessions } from './sessions/sessions.ts';
import { StatusMonitor } from './status/status-monitor.ts';
import { RaceRunner } from './tasks/race.ts';
import { RaceList } from './tasks/race-list.ts';
import { RunningTasks } from './tasks/running-tasks.ts';
import { TaskRunner } from './tasks/task-runner.ts';
import { Housekeeping } from './trash/housekeeping.ts';

/** The server's parts, and how they are wired. Each gets those that it uses, and none gets this class. */
export class Services {
  readonly project: Project;
  readonly cancellations = new Cancellations();
  /** Fetches at the same time fail on each other's locks. */
  readonly fetches = new Queue();
  readonly scratches = new ScratchPool();
  readonly runningTasks = new RunningTasks();
  readonly idempotentCalls: IdempotentCalls;
  readonly stuckHooks: StuckHookWatch;
  readonly status: StatusMonitor;
  readonly alerts: Alerts;
  readonly activeClient: ActiveClient;
  readonly shared: SharedFiles;
  readonly housekeeping: Housekeeping;
  readonly lifecycle: Lifecycle;
  readonly launcher: Launcher;
  readonly collector: Collector;
  readonly merger: Merger;
  readonly merges: MergeQueue;
  readonly committer: WorkCommitter;
  readonly tasks: TaskRunner;
  readonly races: RaceList;
  readonly raceRunner: RaceRunner;
  private comments?: Promise<CommentStore>;

  constructor(
    /** Runs git in the server's own environment. */
    readonly repository: Repository,
    readonly sessions: Sessions,
    readonly lock: Lock,
    readonly log: Log,
  ) {
    const { project } = repository;
    this.project = project;
    this.idempotentCalls = new IdempotentCalls(new Receipts(project.stateDir), log);
    this.stuckHooks = new StuckHookWatch(() => lock.isIdle && this.merges.isIdle, log);
    this.status = new StatusMonitor(repository, sessions);
    this.activeClient = new ActiveClient(project, sessions, log);
    this.alerts = new Alerts(project, sessions, log);
    this.shared = new SharedFiles(repository, lock, log, () => sessions.maySave);
    this.housekeeping = new Housekeeping(repository, lock, this.shared, log);
    this.lifecycle = new Lifecycle(repository, sessions, lock, this.shared, this.housekeeping, log);
    this.launcher = new Launcher(sessions, this.lifecycle, this.shared, log);
    this.collector = new Collector(sessions, this.lifecycle, log);
    this.merger = new Merger(sessions, lock, this.lifecycle, this.collector, this.newCheckRunner, log);
    this.merges = new MergeQueue(new StoredQueue(repository, sessions, log), this.merger, sessions, lock, log);
    this.committer = new WorkCommitter(this.merges, this.newCheckRunner);
    this.tasks = new TaskRunner(sessions, this.launcher, this.lifecycle, log);
    this.races = new RaceList(project, sessions, log);
    this.raceRunner = new RaceRunner(sessions, this.tasks, this.races, this.newCheckRunner);
  }

  /** No work is under way that the server would have to stay for. */
  get isIdle(): boolean {
    const work = [this.lock, this.merges, this.runningTasks, this.idempotentCalls, this.housekeeping];
    return work.every(({ isIdle }) => isIdle);
  }

  readonly newCheckRunner: NewCheckRunner = (job, worktree) =>
    new CheckRunner(this.lock, this.shared, this.scratches, job, worktree);

  /** Opened on first use, so that a file from a newer release stands in the way of comments alone. */
  openComments(): Promise<CommentStore> {
    this.comments ??= CommentStore.open(this.project, this.repository.store).catch((error: unknown) => {
      this.comments = undefined;
      throw error;
    });
    return this.comments;
  }
}

/** A caller, with what the server keeps for its connection. Only methods see this. */
export interface Request extends Caller {
  viewer: Viewer;
  passphrases: PassphrasePrompts;
  histories: OpenHistories;
  /** The events that it has asked for. */
  subscriptions: Set<keyof Events>;
}

/** A method picks the services that it needs, and hands only those on. */
export type Handler<M extends Method> = (
  services: Services,
  request: Request,
  params: Params<M>,
) => Results[M] | Promise<Results[M]>;
