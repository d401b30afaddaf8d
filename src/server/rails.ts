import { SpinneyError } from '../base/errors.ts';
import { isWithin } from '../base/files.ts';
import type { Method, Params } from '../protocol/api.ts';
import { EFFECTS, type Permission } from '../protocol/effects.ts';
import { callingAgent, lineageOf } from './lineage.ts';
import type { Request } from './request.ts';
import type { Session } from './sessions/session.ts';
import type { Workspace } from './workspace.ts';

/** What a call would need the user to have allowed, and how to say what it does. */
type Needs = [Permission, deed: string][];

/** The agent that is calling, and those that it started. */
class Family {
  constructor(
    readonly workspace: Workspace,
    private readonly head: Session,
  ) {}

  /** A name that is no one's is for the method itself to refuse. */
  steering(nameOrId: string | null | undefined, verb: string, orItself = false): Needs {
    const session = this.workspace.sessions.find(nameOrId ?? '');
    if (!session || this.holds(session, orItself)) return [];
    return [['steer', `${verb} ${session.record.name}, which it did not start`]];
  }

  /** Work that goes to a worktree of the family's own reaches no target. */
  merging(nameOrId: string, into?: string): Needs {
    const { sessions } = this.workspace;
    const session = sessions.find(nameOrId);
    const target = into ?? session?.worktree?.target;
    const staysInFamily = sessions.all.some((each) => this.holds(each, true) && each.worktree?.branch === target);
    const landing: Needs = session && !staysInFamily ? [['merge', `merge into ${target ?? 'the target'}`]] : [];
    return [...landing, ...this.steering(nameOrId, 'merge', true)];
  }

  /** What is written there is on the target without a merge. */
  inMainCheckout(deed: string): Needs {
    return this.head.worktree ? [['merge', `${deed} in the main checkout`]] : [];
  }

  ownsPath(path: string): boolean {
    const isThere = (session: Session): boolean => isWithin(path, session.worktree?.path ?? '\0');
    return (
      this.workspace.sessions.all.every((session) => !isThere(session)) ||
      this.workspace.sessions.all.some((session) => isThere(session) && this.holds(session, true))
    );
  }

  private holds(session: Session, orItself: boolean): boolean {
    return session === this.head ? orItself : this.workspace.sessions.ancestorsOf(session).includes(this.head);
  }
}

const steering =
  (verb: string, orItself = false) =>
  (family: Family, { session }: { session: string }): Needs =>
    family.steering(session, verb, orItself);

const queued = (family: Family, ids: string[] | undefined, verb: string): Needs =>
  family.workspace.merges.state.items
    .filter(({ id, state }) => ids?.includes(id) ?? (state === 'waiting' || state === 'running'))
    .flatMap(({ session }) => family.steering(session, verb, true));

const RULES: { [M in Method]?: (family: Family, params: Params<M>) => Needs } = {
  send: steering('type into'),
  input: steering('type into'),
  mouse: steering('click in'),
  prompt: steering('prompt'),
  stop: steering('stop'),
  resume: steering('resume'),
  discard: steering('discard'),
  collect: steering('collect'),
  sync: steering('sync', true),
  rename: steering('rename', true),
  new: (family, params) => [
    ...family.steering(params.in, 'start a session beside', true),
    ...(params.plain && params.in === undefined ? family.inMainCheckout('start a session') : []),
    ...family.steering(params.reopen ? params.name : undefined, 'resume'),
  ],
  merge: (family, { session, into }) => family.merging(session, into),
  mergeAll: (family, { sessions, into }) => sessions.flatMap((session) => family.merging(session, into)),
  askToFix: (family, { item }) => queued(family, [item], 'prompt'),
  cancelQueue: (family, { items }) => queued(family, items, 'cancel the merge of'),
  push: (family, { session }) => [['push', 'push'], ...family.steering(session, 'push', true)],
  unlink: (family, { path }) => (family.ownsPath(path) ? [] : [['steer', "change another session's links"]]),
  init: (family) => family.inMainCheckout('write starter files'),
  restore: (family) => family.inMainCheckout('restore files'),
  trust: () => [['trust', "approve other people's programs"]],
  fork: () => [['steer', 'fork a session']],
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
 * Keeps an agent to its own children. It is a rail against mistakes: an agent that unsets its variables is not known
 * for one. For anyone else it returns at once, so that keys are not put off.
 */
export function checkRails<M extends Method>(
  request: Request,
  method: M,
  params: Params<M>,
): Promise<void> | undefined {
  const rule = RULES[method];
  const caller = rule && callingAgent(request);
  const needs = caller ? rule(new Family(request.workspace, caller), params) : [];
  if (!caller || needs.length === 0) return undefined;
  return request.settings().then(({ agentsMay = [] }) => {
    const [permission, deed] = needs.find(([needed]) => !agentsMay.includes(needed)) ?? [];
    if (permission) throw notForAgents(caller, `not ${deed}`, [permission]);
  });
}

/** These change something too, but can be done twice. */
const STEERING: Method[] = ['input', 'mouse', 'cancelQueue'];
const CREATING: Method[] = ['new', 'run', 'swarm', 'race'];

function needsOnHost(method: Method, params: Record<string, unknown>): Permission[] {
  if (params.dryRun || params.check) return [];
  // What a session writes in a main checkout is on the target without a merge.
  if (params.plain) return ['steer', 'merge'];
  const effect = EFFECTS[method];
  if (effect?.needs) return ['steer', effect.needs];
  return effect || STEERING.includes(method) || params.stop || params.abandoned ? ['steer'] : [];
}

/** A host's server cannot tell an agent here from the user, and no session there is that agent's child. */
export async function checkRailsToHost(
  request: Request,
  host: string,
  method: Method,
  params: Record<string, unknown>,
): Promise<void> {
  const caller = callingAgent(request);
  const needs = needsOnHost(method, params);
  if (!caller || needs.length === 0) return;
  const settings = await request.settings();
  const lacking = needs.filter((needed) => !settings.agentsMay?.includes(needed));
  if (lacking.length > 0) throw notForAgents(caller, `only look at ${host}`, lacking);
  // It refuses an agent that is nested too deep.
  if (CREATING.includes(method)) lineageOf(request, settings);
}
