// An order is kept in orders.ts. lander.ts carries it out once readiness.ts finds that the agent has finished.

import { IN_HOOK_VARIABLE, omitVariables } from '../../base/environment.ts';
import { SpinneyError } from '../../base/errors.ts';
import type { Settings } from '../../config/settings.ts';
import { requireTrust } from '../../config/trust.ts';
import { isPending } from '../../protocol/describe-ready.ts';
import type { MergeOptions } from '../../protocol/methods/landing.ts';
import type { ReadyMerge } from '../../protocol/methods/ready.ts';
import { chooseTarget, readTarget, requireLivingTarget } from '../../worktree/merge/preconditions.ts';
import { agentOf } from '../agents/conversation.ts';
import { requireCheckable } from '../checks/check-runner.ts';
import { until } from '../process/waiting.ts';
import { type Caller, factsOf } from '../rpc/caller.ts';
import type { Handler } from '../services.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { readyMergeOf } from './orders.ts';
import { readReadiness } from './signs.ts';

function neverReady({ record: { name } }: Session, why: string): SpinneyError {
  const hint = `To merge its work as it is: spinney merge ${name}`;
  return new SpinneyError('never-ready', `${name} will not finish by itself. ${why}`, hint);
}

/** Refuses now what would be refused later, with no one there to hear it. Returns the settings, as approved. */
async function requireLandable(caller: Caller, session: Session, options: MergeOptions): Promise<Settings> {
  const { repository } = caller;
  const { project, git } = repository;
  const worktree = await session.requireGitWorktree(project, 'merge');
  if (session.record.beside || (agentOf(session.record).isShell && !session.hasTurns))
    throw neverReady(session, 'It runs no agent.');
  if (!options.into) requireLivingTarget(repository, worktree);
  const target = chooseTarget(worktree, options.into, `spinney merge ${session.record.name} --when-ready --into`);
  await readTarget(git, worktree, target, 'Name another with --into BRANCH.');
  const settings = await caller.settings();
  if (options.noCheck || !settings.checkCommand) return settings;
  for (const key of ['checkCommand', 'setupCommand'] as const) await requireTrust(project, settings, key);
  // A later approval of other commands would otherwise stand against these.
  const approved = { ...settings, needsTrust: {} };
  await requireCheckable(repository, approved, [worktree]);
  return approved;
}

export const mergeWhenReady: Handler<'mergeWhenReady'> = async (services, request, params) => {
  const { sessions, meters, readyOrders } = services;
  const { session: nameOrId, ...options } = params;
  const task = await services.backlog.find(nameOrId);
  if (task) {
    const { name } = task;
    const hint = `Ask again once it has started. This waits for that: spinney wait ${name} --for running`;
    throw new SpinneyError('queued', `${name} is queued, so it has no work to merge yet.`, hint);
  }
  const session = sessions.require(nameOrId);
  const settings = await requireLandable(request, session, options);
  const readiness = await readReadiness(sessions, meters, session);
  if (readiness.kind === 'over') throw neverReady(session, readiness.reason);
  const reason = 'reason' in readiness ? readiness.reason : null;
  const state = readiness.kind === 'finished' ? 'merging' : reason ? 'held' : 'waiting';
  // No hook is waiting for the merge, even if one has asked for it.
  const env = omitVariables(request.env, (name) => name === IN_HOOK_VARIABLE);
  const order = { caller: { ...factsOf(request), env }, options, settings, placedAtMs: Date.now() };
  await readyOrders.place(session, order, { state, reason });
  return { name: session.record.name, state, reason, failures: 0 };
};

/** One that has landed is no longer open. */
function meant(sessions: Sessions, nameOrId?: string): Session[] {
  return sessions.all.filter((each) => nameOrId === undefined || each === sessions.find(nameOrId));
}

export const withdrawMerge: Handler<'withdrawMerge'> = async ({ sessions, readyOrders, merges }, _, { session }) => {
  const ordered = meant(sessions, session).filter(({ record }) => record.whenReady);
  const merging = merges.state.items.filter(
    (item) => !item.result && !item.error && ordered.some(({ record }) => record.id === item.session),
  );
  const withdrawn = ordered.flatMap(readyMergeOf);
  for (const each of ordered) readyOrders.withdraw(each);
  await merges.cancel(merging.map(({ id }) => id));
  // One whose target was already moving has landed all the same.
  return { whenReady: withdrawn.filter(({ name }) => !merging.some((item) => item.name === name && item.result)) };
};

export const readyMerges: Handler<'readyMerges'> = async ({ sessions }, { signal }, { session, wait }) => {
  const now = (): ReadyMerge[] => meant(sessions, session).flatMap(readyMergeOf);
  if (wait) await until(sessions, 'change', () => !now().some(isPending), { signal });
  return { whenReady: now() };
};
