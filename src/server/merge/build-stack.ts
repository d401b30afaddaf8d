import { SpinneyError } from '../../base/errors.ts';
import type { Target } from '../../git/target.ts';
import { changesToFollow } from '../../worktree/children/retarget.ts';
import { buildLanding } from '../../worktree/merge/build-landing.ts';
import { carrySubmodules } from '../../worktree/merge/land.ts';
import { type Layer, stackedOn } from '../../worktree/merge/stack.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { requireCheckable } from '../checks/check-runner.ts';
import { type MergeServices, reasonToKeep } from './clean-up.ts';
import { explained, type Gathered, lookAtTarget, unhooked } from './gather-work.ts';
import type { MergeJob, Round } from './merge-job.ts';

export interface JobLayer extends Layer {
  job: MergeJob;
  /** The submodules whose commits came along. */
  submodules: string[];
}

export interface Stack {
  /** As it was under the first layer. */
  target: Target;
  layers: JobLayer[];
  /** Those that could not be built on the first `height` layers. If all of those land, that is their fault. */
  misfits: { job: MergeJob; error: unknown; height: number }[];
}

export function checkCommandOf({ settings, jobs }: Round): string | undefined {
  return jobs[0]?.options.noCheck ? undefined : settings.checkCommand;
}

/** Builds each session's merge on top of those before it, from git objects alone. */
export async function buildStack(services: MergeServices, round: Round, all: Gathered[]): Promise<Stack | undefined> {
  const [first] = all;
  if (!first) return undefined;
  const repository = first.job.quick;
  // Hooks may have taken long enough for it to move.
  const stack: Stack = {
    target: await lookAtTarget(repository, first.order.worktree, first.order.target.name),
    layers: [],
    misfits: [],
  };
  /** Those whose dependents will follow them to the target, as they will be by then, by their branches. */
  const leaders = new Map<string, Worktree>();

  for (const gathered of all) {
    const { job, order } = gathered;
    const leader = job.options.into ? undefined : leaders.get(order.target.name);
    if (!leader && order.target.name !== stack.target.name) continue;
    try {
      const changes = leader && (await changesToFollow(repository, order.worktree, leader, stack.target.name));
      const worktree = changes ? { ...order.worktree, ...changes } : order.worktree;
      const layer = await buildLayer(round, stack, gathered, worktree);
      stack.layers.push(layer);
      if (layer.built) tellSubject(round, job);
      if (!reasonToKeep(services, job.options, layer)) leaders.set(worktree.branch, worktree);
    } catch (caught) {
      round.signal.throwIfAborted();
      const error = await explained(services, job, order.worktree, caught);
      const isAlone = stack.layers.every(({ built }) => !built);
      if (isAlone || error !== caught || (!leader && (await failsAlone(gathered, error)))) job.fail(error);
      else stack.misfits.push({ job, error, height: stack.layers.length });
    }
  }
  return stack;
}

function tellSubject(round: Round, job: MergeJob): void {
  const { progress } = job;
  if (progress.subject === progress.toldSubject) return;
  progress.toldSubject = progress.subject;
  round.begin([job], `committing "${progress.subject}"`);
  round.begin([job], null);
}

async function buildLayer(round: Round, stack: Stack, { job, order }: Gathered, worktree: Worktree): Promise<JobLayer> {
  const repository = job.quick;
  const isAsGathered = order.target.name === stack.target.name && order.target.commit === stack.target.commit;
  const own = isAsGathered ? order.target : await lookAtTarget(repository, worktree, stack.target.name);
  // If it has moved again, landing finds that out.
  const base = { worktree, target: { ...own, local: stack.target.local, commit: stack.target.commit } };
  const target = await stackedOn(repository.git, base, stack.layers);
  const built = await buildLanding(repository, { ...order, worktree, target });
  const layer = { job, order: { ...order, target }, built };
  if (built && checkCommandOf(round)) await requireCheckable(repository, round.settings, [order.worktree]);
  return { ...layer, submodules: built ? await carrySubmodules(job.caller.repository, layer.order, built) : [] };
}

/** Then there is no need to wait for the check before its agent can be asked to put it right. */
async function failsAlone({ job, order }: Gathered, error: unknown): Promise<boolean> {
  const { repository } = job.caller;
  if (!(error instanceof SpinneyError)) return false;
  if (error.code === 'untrusted') return true;
  const alone = await buildLanding(repository, { ...order, commit: unhooked(repository) }).catch((other) => other);
  return alone instanceof SpinneyError && alone.message === error.message;
}
