import { SpinneyError } from '../../base/errors.ts';
import { isWithin } from '../../base/files.ts';
import type { Method, Params } from '../../protocol/api.ts';
import { OF_PULL_REQUESTS, type Permission, SIDE_EFFECTS } from '../../protocol/side-effects.ts';
import { ONLY_BY_USER } from '../../worktree/remove/remove.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import type { QueuedTask } from '../backlog/records.ts';
import { nestingOf } from '../create/plan.ts';
import type { MergeQueue } from '../merge/merge-queue.ts';
import type { Uses } from '../services.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { isAnyAgent } from './agent-callers.ts';
import { type Caller, callingAgent } from './caller.ts';

/** What a call would need the user to have allowed, and how to say what it does. */
type Needs = [Permission, action: string][];

/** The agent that is calling, and those that it started. */
class Scope {
  constructor(
    private readonly sessions: Sessions,
    private readonly merges: MergeQueue,
    private readonly head: Session,
  ) {}

  /** A name that is no one's is for the method itself to refuse. */
  steering(nameOrId: string | null | undefined, verb: string, orItself = false): Needs {
    const session = this.sessions.find(nameOrId ?? '');
    const task = this.sessions.queued.find(nameOrId ?? '');
    const parent = this.sessions.find(task?.parent ?? '');
    const name = (session?.record ?? task)?.name;
    if (!name || (session ? this.holds(session, orItself) : parent && this.holds(parent, true))) return [];
    return [['steer', `${verb} ${name}, which it did not start`]];
  }

  /** Work that goes to a worktree of theirs reaches no target. */
  merging(nameOrId: string, into?: string): Needs {
    const { sessions } = this;
    const session = sessions.find(nameOrId);
    const task = sessions.queued.find(nameOrId);
    const target = into ?? (task ? this.targetOf(task) : session?.worktree?.target);
    const staysInScope = sessions.all.some((each) => this.holds(each, true) && each.worktree?.branch === target);
    const landing: Needs =
      (session || task) && !staysInScope ? [['merge', `merge into ${target ?? 'the target'}`]] : [];
    return [...landing, ...this.steering(nameOrId, 'merge', true)];
  }

  /** A task that follows a session gets the target of that, wherever it was to be merged before. */
  retargeting(nameOrId: string): Needs {
    const task = this.sessions.queued.find(nameOrId);
    return task?.whenReady ? [['merge', `change what the merge of ${task.name} will land`]] : [];
  }

  /** These items of the merge queue, or all that have yet to end. */
  queued(ids: string[] | undefined, verb: string): Needs {
    return this.merges.state.items
      .filter(({ id, state }) => ids?.includes(id) ?? (state === 'waiting' || state === 'running'))
      .flatMap(({ session }) => this.steering(session, verb, true));
  }

  /** That session, or all that are to be merged when they are ready. */
  waitingToLand(nameOrId?: string): Needs {
    const holders = [...this.sessions.all.map(({ record }) => record), ...this.sessions.queued.all];
    const all = holders.flatMap(({ id, whenReady }) => (whenReady ? id : []));
    return (nameOrId === undefined ? all : [nameOrId]).flatMap((id) => this.steering(id, 'cancel the merge of', true));
  }

  /** What is written there is on the target without a merge. */
  inMainCheckout(action: string): Needs {
    return this.head.worktree ? [['merge', `${action} in the main checkout`]] : [];
  }

  ownsPath(path: string): boolean {
    const there = this.sessions.all.filter(({ worktree }) => worktree && isWithin(path, worktree.path));
    return there.length === 0 || there.some((session) => this.holds(session, true));
  }

  /** Null if that is known only when it starts. */
  private targetOf({ parent, after, params, target }: QueuedTask): string | null {
    return after || params.from || params.branch || params.pr
      ? null
      : (this.sessions.find(parent ?? '')?.worktree?.branch ?? target);
  }

  private holds(session: Session, orItself: boolean): boolean {
    return session === this.head ? orItself : this.sessions.ancestorsOf(session).includes(this.head);
  }
}

const steering =
  (verb: string, orItself = false) =>
  (scope: Scope, { session }: { session: string }): Needs =>
    scope.steering(session, verb, orItself);

const RULES: { [M in Method]?: (scope: Scope, params: Params<M>) => Needs } = {
  send: steering('type into'),
  prompt: steering('prompt'),
  sendReview: steering('prompt'),
  rewind: steering('rewind'),
  rebuild: steering('restore'),
  revert: steering('revert the work of', true),
  viewed: (_, { mark }) => (mark ? [['steer', 'mark a file as viewed']] : []),
  stop: steering('stop'),
  resume: steering('resume'),
  discard: steering('discard'),
  collect: steering('collect'),
  sync: steering('sync', true),
  writeMessage: steering('prompt', true),
  stopMessage: steering('stop', true),
  rename: steering('rename', true),
  new: (scope, params) => [
    ...scope.steering(params.in, 'start a session beside', true),
    ...(params.plain && params.in === undefined ? scope.inMainCheckout('start a session') : []),
    ...scope.steering(params.reopen ? params.name : undefined, 'resume'),
    ...scope.steering(params.after, 'commit the work of', true),
    // What is committed there is on that branch without a merge.
    ...((params.branch ?? params.pr) === undefined ? [] : ([['merge', 'work on a branch that exists']] as Needs)),
  ],
  readIssue: () => [['trust', "give other people's text to an agent"]],
  editQueued: (scope, { session, after }) => [
    ...scope.steering(session, 'edit'),
    ...scope.steering(after, 'commit the work of', true),
    ...(after ? scope.retargeting(session) : []),
  ],
  moveQueued: steering('move'),
  startQueued: steering('start'),
  dev: steering('start the dev server of', true),
  merge: (scope, { session, into }) => scope.merging(session, into),
  mergeAll: (scope, { sessions, into }) => sessions.flatMap((session) => scope.merging(session, into)),
  mergeWhenReady: (scope, { session, into }) => scope.merging(session, into),
  withdrawMerge: (scope, { session }) => scope.waitingToLand(session),
  askToFix: (scope, { item }) => scope.queued([item], 'prompt'),
  check: () => [['merge', 'run a check']],
  cancelCheck: () => [['merge', 'cancel a check']],
  askToFixCheck: () => [['steer', "send a failed check to a session's agent"]],
  cancelQueue: (scope, { items }) => scope.queued(items, 'cancel the merge of'),
  draftPullRequest: steering('draft a pull request for', true),
  push: (scope, { session }) => [['push', 'push'], ...scope.steering(session, 'push', true)],
  unlink: (scope, { path }) => (scope.ownsPath(path) ? [] : [['steer', "change another session's links"]]),
  init: (scope) => scope.inMainCheckout('write starter files'),
  restore: (scope) => scope.inMainCheckout('restore files'),
  setCheckAhead: () => [['trust', 'choose whether checks run unasked']],
  trust: () => [['trust', "approve other people's programs"]],
  fork: () => [['steer', 'fork a session']],
  adopt: () => [['steer', "adopt the user's worktree"]],
  release: steering('release'),
  undo: () => [
    ['steer', 'undo'],
    ['merge', 'undo'],
  ],
  sweep: (_, { dryRun }) => (dryRun ? [] : [['steer', "sweep away other sessions' worktrees"]]),
  mayStopServer: () => [['steer', 'stop the server, and every session with it']],
};

function notForAgents({ record: { name } }: Session, limit: string, lacking: Permission[]): SpinneyError {
  return new SpinneyError(
    'not-for-agents',
    `${name} is an agent's session, so it may ${limit}.`,
    `Leave that to the user, who can also allow it with "agentsMay": ${JSON.stringify(lacking)} in their own settings.`,
  );
}

/**
 * Keeps an agent to its own children. It guards against mistakes: an agent that unsets its variables is not known
 * for one. For anyone else it returns at once, so that keys are not put off.
 */
export function checkPermission<M extends Method>(
  { sessions, merges }: Uses<'sessions' | 'merges'>,
  caller: Caller,
  method: M,
  params: Params<M>,
): Promise<void> | undefined {
  const rule = RULES[method];
  const agent = rule && callingAgent(caller);
  const needs = agent ? rule(new Scope(sessions, merges, agent), params) : [];
  if (!agent || needs.length === 0) return undefined;
  return caller.settings().then(({ agentsMay = [] }) => {
    const [permission, action] = needs.find(([needed]) => !agentsMay.includes(needed)) ?? [];
    if (permission) throw notForAgents(agent, `not ${action}`, [permission]);
  });
}

export function onlyForTheUser(): SpinneyError {
  return new SpinneyError(
    'not-for-agents',
    'Only the user may answer what a session asks, and no setting lets an agent do it.',
    'Tell the user that it is waiting in their inbox.',
  );
}

export async function requireUser(caller: Caller): Promise<void> {
  if (await isAnyAgent(caller)) throw onlyForTheUser();
}

export async function requireUserForPullRequest(caller: Caller): Promise<void> {
  if (!(await isAnyAgent(caller))) return;
  throw new SpinneyError(
    'not-for-agents',
    "Only the user may read or pass on a pull request's comments and logs, or clean up after its merge.",
    'Tell the user that it is waiting in their inbox.',
  );
}

/** No setting lets an agent remove an adopted folder. `isFromAgent` is the client's own word on that. */
export async function requireMayRemove(caller: Caller, worktree: Worktree, isFromAgent = false): Promise<void> {
  if (worktree.adopted && (isFromAgent || (await isAnyAgent(caller))))
    throw new SpinneyError('not-for-agents', `${worktree.name} was kept: ${ONLY_BY_USER}.`, 'Leave that to the user.');
}

/** These change something too, but can be done twice. */
const STEERING: Method[] = ['input', 'mouse', 'cancelQueue', 'cancelCheck', 'withdrawMerge', 'stopMessage', 'restart'];
const CREATING: Method[] = ['new', 'adopt', 'run', 'swarm', 'race'];

function needsOnHost(method: Method, params: Record<string, unknown>): Permission[] {
  if (params.dryRun || params.check) return [];
  // What a session writes in a main checkout is on the target without a merge.
  if (params.plain || (method === 'new' && (params.branch || params.pr))) return ['steer', 'merge'];
  if (method === 'readIssue') return ['trust'];
  const effect = SIDE_EFFECTS[method];
  if (effect?.needs) return ['steer', effect.needs];
  return effect ||
    STEERING.includes(method) ||
    (method === 'stopTasks' && params.path) ||
    params.stop ||
    params.abandoned ||
    params.mark
    ? ['steer']
    : [];
}

/** A host's server cannot tell an agent here from the user, and no session there is that agent's child. */
export async function checkPermissionOnHost(
  caller: Caller,
  host: string,
  method: Method,
  params: Record<string, unknown>,
): Promise<void> {
  if (method === 'answer' || method === 'dismiss') await requireUser(caller);
  if (OF_PULL_REQUESTS.includes(method)) await requireUserForPullRequest(caller);
  const agent = callingAgent(caller);
  const needs = needsOnHost(method, params);
  if (!agent || needs.length === 0) return;
  const settings = await caller.settings();
  const lacking = needs.filter((needed) => !settings.agentsMay?.includes(needed));
  if (lacking.length > 0) throw notForAgents(agent, `only look at ${host}`, lacking);
  // It refuses an agent that is nested too deep.
  if (CREATING.includes(method)) nestingOf(caller, settings);
}
