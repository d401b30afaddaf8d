import { filterAsync, intersection } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { changedFiles } from '../../git/trees.ts';
import type { CollectResult, MergeResult } from '../../protocol/methods/landing.ts';
import { parentAmong } from '../../worktree/children/parent.ts';
import { land, retargetDependents } from '../../worktree/merge/land.ts';
import { type MoveHook, requireNoEditsInTheWay, TARGETS, WouldOverwrite } from '../../worktree/merge/move-target.ts';
import { topOf } from '../../worktree/merge/stack.ts';
import type { Repository } from '../../worktree/repository.ts';
import { requireGitWorktree } from '../../worktree/store/admin-folder.ts';
import { buildStack, checkCommandOf, type JobLayer, type Stack } from './build-stack.ts';
import { checkStack, Overtaken } from './check-stack.ts';
import { cleanUp, landingsOf, type MergeServices, reasonToKeep } from './clean-up.ts';
import { collectChild } from './collect.ts';
import { gatherAll, withdrawalOf } from './gather-work.ts';
import type { MergeJob, Round } from './merge-job.ts';

/** How often to build and check a merge again because someone else moved the target first. */
const MAX_ATTEMPTS = 5;

/** What is left to do once the target has moved. The next stack need not wait for it. */
export interface AfterMerge {
  /** The user's post-merge hook. */
  runHook?: MoveHook;
  landed: { job: MergeJob; cleanUp(): Promise<MergeResult> }[];
}

const NOTHING_LANDED: AfterMerge = { landed: [] };

/**
 * Lands all the work of these sessions, uncommitted files included. The stack is built and checked aside, and only
 * the last step takes the lock. So whatever goes wrong, neither a worktree nor the target has been touched.
 */
export async function mergeStack(services: MergeServices, round: Round): Promise<AfterMerge> {
  const [first] = round.jobs;
  const collected = first && (await collectIfChild(services, first));
  if (collected) return { landed: [{ job: first, cleanUp: async () => collected }] };

  const undone = round.countUndone();
  const stack = await buildStack(services, round, await gatherAll(services, round));
  if (!stack) return NOTHING_LANDED;
  const { repository } = round.caller;
  try {
    const passed = await passing(services, round, stack);
    if (passed.length === 0) return NOTHING_LANDED;
    const after = await services.lock.mutate(repository, async (held) => {
      const holder = held.store.onBranch(stack.target.name);
      await held.locks.claim(...passed.map(({ order }) => order.worktree.id), holder?.id, TARGETS);
      round.signal.throwIfAborted();
      return round.countUndone() === undone ? landLayers(services, held, passed) : NOTHING_LANDED;
    });
    for (const { job, error, height } of stack.misfits) if (height <= after.landed.length) job.fail(error);
    return after;
  } catch (error) {
    if (error instanceof Overtaken) countOvertaking(stack);
    else if (error instanceof WouldOverwrite) await blameOverwriting(repository, stack, error);
    else throw error;
    return NOTHING_LANDED;
  }
}

async function passing(services: MergeServices, round: Round, stack: Stack): Promise<JobLayer[]> {
  const { target, layers } = stack;
  const [command, top] = [checkCommandOf(round), layers.findLast(({ built }) => built)];
  if (!command || !top) return layers;
  const worktrees = layers.map(({ order }) => order.worktree);
  await requireNoEditsInTheWay(
    round.caller.repository,
    target.name,
    { from: target.commit, to: topOf(top) },
    worktrees,
  );
  return checkStack(services, round, stack, command);
}

/** A child's work goes to its parent's files instead, and is checked when the parent lands. */
async function collectIfChild(services: MergeServices, job: MergeJob): Promise<CollectResult | undefined> {
  const { caller, session, options } = job;
  const { into, keep, withLarge } = options;
  const { project, store, signal } = caller.repository;
  const worktree = services.sessions.find(session)?.worktree;
  const hasParent = (): boolean => !!worktree && into === undefined && !!parentAmong(store.worktrees, worktree);
  if (!worktree || !hasParent()) return undefined;
  await requireGitWorktree(project, worktree, 'merge');
  return services.lock.mutate(caller.repository, async (held) => {
    signal?.throwIfAborted();
    // The parent may have gone while this waited.
    return hasParent() ? collectChild(services, held, { session, keep, withLarge }) : undefined;
  });
}

/** Lands none if any has been withdrawn, since the others were checked with it. */
async function landLayers(services: MergeServices, held: Repository, layers: JobLayer[]): Promise<AfterMerge> {
  const { sessions, log } = services;
  const withdrawn = layers.filter(({ job }) => withdrawalOf(services, job));
  for (const { job } of withdrawn) job.fail(withdrawalOf(services, job));
  if (withdrawn.length > 0) return NOTHING_LANDED;

  const named = layers.map((layer) => ({ ...layer, name: sessions.find(layer.job.session)?.record.name }));
  const arrivals = layers.flatMap(({ order, built, job }) => (built ? { order, built, queueItem: job.item } : []));
  const moved = await land(held, arrivals);
  if (!moved) throw new Overtaken();

  const after: AfterMerge = { runHook: moved.runHook, landed: [] };
  for (const layer of named) {
    const { job, order, name = order.worktree.name } = layer;
    const landed = moved.landed.find(({ landing }) => landing.queueItem === job.item);
    log.info(`merged ${name} into ${order.target.name}: ${landed?.landing.after ?? 'nothing new'}`);
    const landings = landingsOf(held, order.worktree);
    const merged = { ...layer, ...landed, name, landings, reasonToKeep: reasonToKeep(services, job.options, layer) };
    if (!merged.reasonToKeep)
      await retargetDependents(held, order.worktree, order.target.name).catch((error) => log.error('retarget', error));
    after.landed.push({ job, cleanUp: () => cleanUp(services, job, merged) });
  }
  return after;
}

function countOvertaking({ target, layers }: Stack): void {
  const message = `${target.name} keeps moving, so nothing was merged.`;
  for (const { job } of layers)
    if (++job.progress.overtaken >= MAX_ATTEMPTS)
      job.fail(new SpinneyError('target-busy', message, 'Merge again in a moment.'));
}

/** Sets aside those that write the user's files. If git's words do not tell which do, that is all of them. */
async function blameOverwriting({ git }: Repository, { layers }: Stack, error: WouldOverwrite): Promise<void> {
  const blamed = await filterAsync(layers, async (layer) => {
    const files = intersection(error.details ?? [], await changedFiles(git, layer.order.target.commit, topOf(layer)));
    if (files.length > 0) layer.job.fail(error.only(files));
    return files.length > 0;
  });
  if (blamed.length === 0) throw error;
}
