// An order is kept in orders.ts. lander.ts carries it out once readiness.ts finds that the agent has finished.

import { SHELL } from '../../agents/profiles.ts';
import { IN_HOOK_VARIABLE, omitVariables } from '../../base/environment.ts';
import { SpinneyError } from '../../base/errors.ts';
import type { Settings } from '../../config/settings.ts';
import { requireTrust } from '../../config/trust.ts';
import { targetNow } from '../../git/target.ts';
import { isPending } from '../../protocol/describe/ready.ts';
import type { MergeOptions } from '../../protocol/methods/landing.ts';
import type { ReadyMerge } from '../../protocol/methods/ready.ts';
import { chooseTarget, readTarget, requireLivingTarget } from '../../worktree/merge/preconditions.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { agentOf } from '../agents/conversation.ts';
import type { QueuedTask } from '../backlog/records.ts';
import { requireCheckable } from '../checks/check-runner.ts';
import { until } from '../process/waiting.ts';
import { type Caller, factsOf } from '../rpc/caller.ts';
import type { Handler } from '../services.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { type Order, readyMergeOf } from './orders.ts';
import { readReadiness } from './signs.ts';

const NAME_ANOTHER = 'Name another with --into BRANCH.';

function neverReady({ record: { name } }: Session, why: string): SpinneyError {
  const hint = `To merge its work as it is: spinney merge ${name}`;
  return new SpinneyError('never-ready', `${name} will not finish by itself. ${why}`, hint);
}

/** Refuses now what would be refused later, with no one there to hear it. */
async function requireLandable({ repository }: Caller, session: Session, { into }: MergeOptions): Promise<Worktree> {
  const { project, git } = repository;
  const worktree = await session.requireGitWorktree(project, 'merge');
  if (session.record.beside || (agentOf(session.record).isShell && !session.hasTurns))
    throw neverReady(session, 'It runs no agent.');
  if (!into) requireLivingTarget(repository, worktree);
  const target = chooseTarget(worktree, into, `spinney merge ${session.record.name} --when-ready --into`);
  await readTarget(git, worktree, target, NAME_ANOTHER);
  return worktree;
}

/** The same, as far as it can be known of a task that has no worktree yet. */
async function requireLandableLater({ repository }: Caller, task: QueuedTask, { into }: MergeOptions): Promise<void> {
  const { name, params, swarm } = task;
  const refusal = (why: string, hint: string): SpinneyError =>
    new SpinneyError('never-ready', `${name} cannot be merged when ready: ${why}`, hint);
  if (swarm !== null) throw refusal('it belongs to a swarm.', "Run the swarm's file again, with --merge.");
  if (params.plain || !repository.project.hasGit)
    throw refusal('it will have no branch of its own.', 'There will be nothing to merge.');
  if (params.agent === SHELL) throw refusal('it runs no agent.', `Choose one: spinney edit ${name} --agent AGENT`);
  if (into && !(await targetNow(repository.git, { name: into })))
    throw new SpinneyError('unknown-ref', `There is no branch "${into}".`, NAME_ANOTHER);
}

/** Returns the settings, as approved. */
async function approvedSettings(caller: Caller, worktrees: Worktree[], { noCheck }: MergeOptions): Promise<Settings> {
  const { repository } = caller;
  const settings = await caller.settings();
  if (noCheck || !settings.checkCommand) return settings;
  for (const key of ['checkCommand', 'setupCommand'] as const) await requireTrust(repository.project, settings, key);
  // A later approval of other commands would otherwise stand against these.
  const approved = { ...settings, needsTrust: {} };
  await requireCheckable(repository, approved, worktrees);
  return approved;
}

async function orderFrom(caller: Caller, worktrees: Worktree[], options: MergeOptions): Promise<Order> {
  const settings = await approvedSettings(caller, worktrees, options);
  // No hook is waiting for the merge, even if one has asked for it.
  const env = omitVariables(caller.env, (name) => name === IN_HOOK_VARIABLE);
  return { caller: { ...factsOf(caller), env }, options, settings, placedAtMs: Date.now() };
}

export const mergeWhenReady: Handler<'mergeWhenReady'> = async (services, request, params) => {
  const { sessions, meters, readyOrders, backlog } = services;
  const { session: nameOrId, ...options } = params;
  const task = await backlog.find(nameOrId);
  if (task) {
    await requireLandableLater(request, task, options);
    if (await readyOrders.placeAhead(task, await orderFrom(request, [], options)))
      return { name: task.name, state: 'waiting', reason: null, failures: 0 };
  }
  const session = sessions.require(nameOrId);
  const order = await orderFrom(request, [await requireLandable(request, session, options)], options);
  const readiness = await readReadiness(sessions, meters, session);
  if (readiness.kind === 'over') throw neverReady(session, readiness.reason);
  const reason = 'reason' in readiness ? readiness.reason : null;
  const state = readiness.kind === 'finished' ? 'merging' : reason ? 'held' : 'waiting';
  await readyOrders.place(session, order, { state, reason });
  return { name: session.record.name, state, reason, failures: 0 };
};

/** One that has landed is no longer open. */
function meant(sessions: Sessions, nameOrId?: string): Session[] {
  return sessions.all.filter((each) => nameOrId === undefined || each === sessions.find(nameOrId));
}

function meantAhead({ queued }: Sessions, nameOrId?: string): QueuedTask[] {
  const tasks = nameOrId === undefined ? queued.all : [queued.find(nameOrId) ?? []].flat();
  return tasks.filter(({ whenReady }) => whenReady);
}

export const withdrawMerge: Handler<'withdrawMerge'> = async ({ sessions, readyOrders, merges }, _, { session }) => {
  const ordered = meant(sessions, session).filter(({ record }) => record.whenReady);
  const merging = merges.state.items.filter(
    (item) => !item.result && !item.error && ordered.some(({ record }) => record.id === item.session),
  );
  const ahead = meantAhead(sessions, session);
  const withdrawn = [...ordered.map(({ record }) => record), ...ahead].flatMap(readyMergeOf);
  for (const each of ordered) readyOrders.withdraw(each);
  await Promise.all([readyOrders.withdrawAhead(ahead), merges.cancel(merging.map(({ id }) => id))]);
  // One whose target was already moving has landed all the same.
  return { whenReady: withdrawn.filter(({ name }) => !merging.some((item) => item.name === name && item.result)) };
};

export const readyMerges: Handler<'readyMerges'> = async ({ sessions }, { signal }, { session, wait }) => {
  const now = (): ReadyMerge[] =>
    [...meant(sessions, session).map(({ record }) => record), ...meantAhead(sessions, session)].flatMap(readyMergeOf);
  if (wait) await until(sessions, 'change', () => !now().some(isPending), { signal });
  return { whenReady: now() };
};
