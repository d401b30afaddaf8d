import { Queue } from '../base/queue.ts';
import type { Events, Params, ProjectMethod, Results } from '../protocol/api.ts';
import type { Repository } from '../worktree/repository.ts';
import { CommentStore } from '../worktree/review/comment-store.ts';
import { CheckAhead } from './ahead/check-ahead.ts';
import { SessionChecks } from './ahead/session-checks.ts';
import { Backlog } from './backlog/backlog.ts';
import { PortWatch } from './beside/port-watch.ts';
import type { Actions } from './checkpoints/actions.ts';
import { Checkpointer } from './checkpoints/checkpointer.ts';
import { Retention } from './checkpoints/retention.ts';
import { CheckRuns } from './checks/check-runs.ts';
import { PassedChecks } from './checks/passed-checks.ts';
import { ScratchPool } from './checks/scratch-pool.ts';
import { Launcher } from './create/launcher.ts';
import { Following } from './following/following.ts';
import { Inbox } from './inbox/inbox.ts';
import { KeptInstalls } from './installs/kept-installs.ts';
import { MergeQueue } from './merge/merge-queue.ts';
import { Alerts } from './panes/alerts.ts';
import type { Terminals } from './panes/terminals.ts';
import type { Lock } from './process/lock.ts';
import type { Log } from './process/log.ts';
import type { Retirement } from './process/retirement.ts';
import { StuckHookWatch } from './process/stuck-hook.ts';
import { SharedFiles } from './project/shared-files.ts';
import { ReadyOrders } from './ready/orders.ts';
import type { Caller } from './rpc/caller.ts';
import { Cancellations } from './rpc/cancellations.ts';
import { IdempotentCalls } from './rpc/idempotent-calls.ts';
import type { PassphrasePrompts } from './rpc/passphrase-prompts.ts';
import { Lifecycle } from './sessions/lifecycle.ts';
import type { Sessions } from './sessions/sessions.ts';
import { SpareKeeper } from './spare/keeper.ts';
import { StatusMonitor } from './status/status-monitor.ts';
import type { Subscriber } from './status/subscriber.ts';
import { RaceList } from './tasks/race-list.ts';
import { RunningTasks } from './tasks/running-tasks.ts';
import { Housekeeping } from './trash/housekeeping.ts';
import { Meters } from './usage/meters.ts';

const MESSAGES_AT_ONCE = 4;

interface Foundations {
  /** The server's own. */
  repository: Repository;
  sessions: Sessions;
  actions: Actions;
  terminals: Terminals;
  retirement: Retirement;
  lock: Lock;
  log: Log;
}

/** Makes the server's lasting parts and wires them. Each gets those that it uses. */
export function createServices(foundations: Foundations) {
  const { repository, sessions, actions, terminals, lock, log } = foundations;
  const { project } = repository;
  const shared = new SharedFiles(repository, lock, log, () => sessions.maySave, terminals.notesOf('shared/'));
  const housekeeping = new Housekeeping(repository, lock, shared, log);
  const checkpointer = new Checkpointer(repository, sessions, lock, log);
  const lifecycle = new Lifecycle(repository, sessions, lock, shared, housekeeping, checkpointer, log);
  const scratches = new ScratchPool();
  const passedChecks = new PassedChecks(project, log);
  const keptInstalls = new KeptInstalls(project, log);
  const spares = new SpareKeeper(repository, sessions, keptInstalls, log);
  const forChecks = { lock, shared, scratches, passedChecks, keptInstalls };
  const forMerges = { ...forChecks, repository, sessions, actions, lifecycle, log };
  const merges = new MergeQueue(forMerges);
  const races = new RaceList(project, sessions, log);
  const checks = new CheckRuns({ ...forMerges, checkpointer, races });
  const sessionChecks = new SessionChecks(repository, sessions, checks);
  const ports = new PortWatch(project, sessions, terminals, log);
  const alerts = new Alerts(project, sessions, log);
  const launcher = new Launcher(sessions, lifecycle, shared, checkpointer, keptInstalls, spares, log);
  const meters = new Meters(project, sessions, log);
  // Fetches at the same time fail on each other's locks.
  const fetches = new Queue();
  const following = new Following({ repository, sessions, alerts, lock, log, fetches, closing: merges.closing });
  return {
    ...foundations,
    ...forMerges,
    project,
    housekeeping,
    spares,
    merges,
    ports,
    checkpointer,
    retention: new Retention(repository, checkpointer, actions, log),
    launcher,
    status: new StatusMonitor(repository, sessions, ports, sessionChecks, following, terminals),
    following,
    meters,
    alerts,
    inbox: new Inbox(sessions, alerts, merges, following),
    races,
    checks,
    checkAhead: new CheckAhead({ sessions, merges, checks, sessionChecks, races, log }),
    readyOrders: new ReadyOrders(sessions, terminals),
    backlog: new Backlog({ ...forMerges, terminals, merges, launcher, meters, alerts, fetches }),
    runningTasks: new RunningTasks(terminals),
    cancellations: new Cancellations(),
    idempotentCalls: new IdempotentCalls(project.stateDir, log),
    stuckHooks: new StuckHookWatch(() => lock.isIdle && merges.isIdle, log),
    fetches,
    /** Each is a whole agent, with its memory and its share of a rate limit. */
    messageRuns: new Queue(MESSAGES_AT_ONCE),
    openComments: commentsOnFirstUse(repository),
  };
}

export type Services = ReturnType<typeof createServices>;

/** The services that a function names as those it uses. */
export type Uses<Name extends keyof Services> = Pick<Services, Name>;

/** A file from a newer release then stands in the way of comments alone. */
function commentsOnFirstUse({ project, store }: Repository): () => Promise<CommentStore> {
  let opening: Promise<CommentStore> | undefined;
  return () => {
    opening ??= CommentStore.open(project, store).catch((error: unknown) => {
      opening = undefined;
      throw error;
    });
    return opening;
  };
}

/** A caller, with what the server keeps for its connection. Only methods see this. */
export interface Request extends Caller {
  subscriber: Subscriber;
  passphrases: PassphrasePrompts;
  /** The events that it has asked for. */
  subscriptions: Set<keyof Events>;
}

/** A method with nothing to say returns nothing, which the client gets as null. */
// biome-ignore lint/suspicious/noConfusingVoidType: it is a return type.
type Returned<Result> = [Result] extends [null] ? void : Result;

export type Handler<M extends ProjectMethod> = (
  services: Services,
  request: Request,
  params: Params<M>,
) => Returned<Results[M]> | Promise<Returned<Results[M]>>;
