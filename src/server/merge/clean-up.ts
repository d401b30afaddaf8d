import { isSubset } from 'es-toolkit';
import { readReflog } from '../../git/refs.ts';
import { onlyStaged } from '../../git/snapshot/changes.ts';
import { pathsOf } from '../../git/trees.ts';
import type { MergeOptions, MergeResult } from '../../protocol/methods/landing.ts';
import { applyLandedCommit } from '../../worktree/merge/advance-head.ts';
import type { CommittedWork } from '../../worktree/merge/commit-work.ts';
import type { Landed } from '../../worktree/merge/land.ts';
import { baseCommitsOf } from '../../worktree/merge/past-merges.ts';
import type { Layer } from '../../worktree/merge/stack.ts';
import { otherBranches } from '../../worktree/remove/inspect.ts';
import { ONLY_BY_USER, type RemovalOutcome, reasonToRefuse } from '../../worktree/remove/remove.ts';
import type { Repository } from '../../worktree/repository.ts';
import { namingResolved } from '../../worktree/resolve/resolve.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { keptForEditors } from '../beside/editors.ts';
import type { Actions } from '../checkpoints/actions.ts';
import type { CheckServices } from '../checks/check-runner.ts';
import type { Log } from '../process/log.ts';
import { isAnyAgent } from '../rpc/agent-callers.ts';
import type { Lifecycle } from '../sessions/lifecycle.ts';
import type { Sessions } from '../sessions/sessions.ts';
import type { MergeJob } from './merge-job.ts';

export const HOLDS_LARGE = 'it holds files that review left out';

export interface MergeServices extends CheckServices {
  repository: Repository;
  sessions: Sessions;
  lifecycle: Lifecycle;
  actions: Actions;
  log: Log;
}

/** A merge whose target has moved. It has no `landing` if the target already had it all. */
interface Merged extends Layer, Partial<Landed> {
  name: string;
  /** The submodules whose commits came along. */
  submodules: string[];
  reasonToKeep?: string;
  /** The ids of all the worktree's merges when the target moved. Its work is there only while all of them stand. */
  landings: string[];
}

export function landingsOf({ store }: Repository, { id }: Worktree): string[] {
  return store.landings.filter(({ worktree }) => worktree.id === id).map((landing) => landing.id);
}

/** Why a worktree will not even be stopped when its merge has landed, if it will not. */
export function reasonToKeep({ sessions }: MergeServices, { keep }: MergeOptions, layer: Layer): string | undefined {
  const { worktree, work } = layer.order;
  if (keep) return 'you asked to keep it';
  if (work.leftOut.length > 0) return HOLDS_LARGE;
  const isRunning = sessions.inWorktree(worktree.id).some((each) => each.isAlive && !sessions.ownerOf(each));
  return !layer.built && isRunning ? 'it is still running' : undefined;
}

/** Removes a merged session, or says why it is kept. Its work has landed, so nothing here fails or can be cancelled. */
export async function cleanUp(services: MergeServices, job: MergeJob, merged: Merged): Promise<MergeResult> {
  const { lock, lifecycle, log } = services;
  const [repository, quick] = [
    { ...job.caller.repository, signal: undefined },
    { ...job.quick, signal: undefined },
  ];
  const { name, order, landing, files = [], submodules } = merged;
  const { worktree, work, target } = order;
  const isNotAgents = worktree.adopted && (job.options.isFromAgent || (await isAnyAgent(job.caller)));
  const reason = merged.reasonToKeep ?? (isNotAgents ? ONLY_BY_USER : undefined);
  const unmerged = await findUnmerged(quick, worktree, work);
  const outcome: RemovalOutcome = reason
    ? { removed: false, reason }
    : await remove(services, quick, merged).catch((error) => lifecycle.keepAfterFailure(name, error));
  const commit = landing?.after ?? null;
  const result = {
    name,
    target: target.name,
    commit,
    files,
    ...(submodules.length > 0 && { submodules }),
    ...namingResolved(merged.built?.resolved),
    ...(worktree.keepsBranch && { keptBranch: worktree.branch }),
  };
  const undo = landing?.id ?? null;
  if (outcome.removed)
    return { ...result, ...unmergedFields(unmerged, outcome.leftOut), kept: null, undo: outcome.undo ?? undo };
  const advance = async (held: Repository): Promise<unknown> =>
    landing && applyLandedCommit(held, worktree, landing, work);
  await lock.mutateWorktree(repository, worktree.id, advance).catch((error) => log.error(`cleaning up ${name}`, error));
  return { ...result, ...unmergedFields(unmerged), kept: outcome.reason, undo };
}

async function remove(services: MergeServices, repository: Repository, merged: Merged): Promise<RemovalOutcome> {
  const { lifecycle } = services;
  const { order, landing } = merged;
  const { worktree, work } = order;
  const sessions = services.sessions.inWorktree(worktree.id);
  const isInUse = sessions.some(({ isAlive }) => isAlive);
  const refusal = isInUse && ((await keptForEditors(sessions)) ?? (await reasonToRefuse(repository, worktree)));
  if (refusal) return { removed: false, reason: refusal };
  await Promise.all(sessions.map((session) => lifecycle.endProcesses(session)));
  return lifecycle.settle(repository, worktree.id, sessions, async (held) => {
    if (!held.store.find(worktree.id)) return { removed: true, undo: null, note: null, leftOut: [] };
    if (isSubset(landingsOf(held, worktree), merged.landings))
      return lifecycle.remove(held, worktree, { cause: 'merge', work, floor: landing && baseCommitsOf(landing) });
    for (const session of sessions) await lifecycle.stop(session);
    return { removed: false, reason: 'the merge has been undone' };
  });
}

type Unmerged = Required<Pick<MergeResult, 'large' | 'onlyStaged' | 'branches'>>;

/** What a session holds that did not land with its work. It has landed by now, so this never fails. */
export async function findUnmerged({ git }: Repository, worktree: Worktree, work: CommittedWork): Promise<Unmerged> {
  const there = git.at(worktree.path);
  const unstaged = work.included.edited.filter((file) => file.unstaged);
  const [staged, branches] = await Promise.all([
    onlyStaged(there, unstaged).catch(() => []),
    readReflog(there)
      .then((reflog) => otherBranches(git, worktree, { ...work, head: work.tip }, reflog))
      .catch(() => []),
  ]);
  return { large: pathsOf(work.leftOut), onlyStaged: pathsOf(staged), branches };
}

/** Those fields of a result. `trashed` is what went to the trash with the worktree. */
export function unmergedFields(unmerged: Unmerged, trashed: string[] = []): Partial<Unmerged> & { leftOut: string[] } {
  const named = Object.entries(unmerged).filter(([, names]) => names.length > 0);
  return { leftOut: [...unmerged.large, ...unmerged.onlyStaged, ...trashed], ...Object.fromEntries(named) };
}
