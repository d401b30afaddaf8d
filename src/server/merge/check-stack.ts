import { uniqBy } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { abridged, plural } from '../../base/text.ts';
import { topOf } from '../../worktree/merge/stack.ts';
import { outputTail } from '../../worktree/repository.ts';
import { type Outcome, withMergedFailure } from '../checks/check-runner.ts';
import type { JobLayer, Stack } from './build-stack.ts';
import type { MergeServices } from './clean-up.ts';
import { lookAtTarget, runnerFor } from './gather-work.ts';
import { halve, type Purpose } from './halving.ts';
import type { Round } from './merge-job.ts';

/** Someone else has moved the target, so what was found of the stack no longer holds. */
export class Overtaken extends Error {}

const STEPS: Record<Exclude<Purpose, 'top'>, string> = {
  halving: 'halving',
  repeat: 'checking again',
  target: 'checking target',
};

/** Checks the top of a stack, and sets aside whatever is at fault. Gives the layers that may land. */
export async function checkStack(
  services: MergeServices,
  round: Round,
  { target, layers }: Stack,
  command: string,
): Promise<JobLayer[]> {
  const built = layers.filter((layer) => layer.built);
  const jobs = built.map(({ job }) => job);
  const [lowest] = built;
  if (!lowest) return layers;

  let ofTop: Outcome | undefined;
  const trial = async (height: number, purpose: Purpose): Promise<Outcome | undefined> => {
    const included = built.slice(0, height);
    if (purpose !== 'top') round.begin(jobs, STEPS[purpose]);
    const shown = purpose === 'top' ? round : { ...round, begin: () => {} };
    const worktrees = (height > 0 ? included : [lowest]).map(({ order }) => order.worktree);
    const runner = runnerFor(services, shown, jobs, worktrees);
    const { failure } = await runner.judge(command, included.map(topOf).at(-1) ?? target.commit);
    if (!failure) return undefined;
    const now = await lookAtTarget(round.caller.repository, lowest.order.worktree, target.name);
    if (now.commit !== target.commit) throw new Overtaken();
    if (purpose === 'top' && height > 1) tellOfHalving(built);
    ofTop ??= failure;
    return purpose === 'target' ? withMergedFailure(failure, ofTop) : failure;
  };

  const { passed, failure, targetFails, flaky } = await halve(built.length, trial);
  const top = jobs[passed - 1];
  // Said once for the stack, and not for each of its sessions.
  if (flaky && top) top.progress.flakyOutput = flaky.ran.output;
  const culprit = built[passed];
  if (!failure || !culprit) return layers;
  const { output } = failure.ran;
  if (targetFails) for (const job of jobs) job.fail(failingTarget(failure, target.name), { output, targetFails });
  else culprit.job.fail(failedCheck(failure, culprit, built.slice(0, passed)), { output });
  return layers.slice(0, layers.indexOf(culprit));
}

function tellOfHalving(layers: JobLayer[]): void {
  const text = `The check failed with ${plural(layers.length, 'session')} together. Halving to find the one at fault.`;
  for (const { job } of uniqBy(layers, (layer) => layer.job.caller.notify)) job.caller.notify({ level: 'info', text });
}

function failedCheck({ ran, setupLabel }: Outcome, { order }: JobLayer, below: JobLayer[]): SpinneyError {
  const { name } = order.worktree;
  const names = below.map((layer) => layer.order.worktree.name);
  const after = names.length > 0 ? ` after ${abridged(names, 4).join(', ')}` : '';
  return new SpinneyError(
    'check-failed',
    `${setupLabel ?? 'The check'} failed (exit code ${ran.exitCode}) with ${name} merged into ${order.target.name}${after}.`,
    `None of its work has landed. Put that right and merge again, or send it to the agent: spinney queue ${name} --ask`,
    outputTail(ran),
  );
}

function failingTarget({ ran, setupLabel, details }: Outcome, target: string): SpinneyError {
  return new SpinneyError(
    'check-failed',
    `${setupLabel ?? 'The check'} fails (exit code ${ran.exitCode}) on ${target} by itself, so nothing was merged.`,
    `No session is blamed. Put ${target} right and merge again. To land without the check, add --no-check.`,
    details ?? outputTail(ran),
  );
}
