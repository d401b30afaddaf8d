import { isEqual, mapAsync, once, pick } from 'es-toolkit';
import { reportOf } from '../../../base/errors.ts';
import { newId } from '../../../base/ids.ts';
import { treeOf } from '../../../git/trees.ts';
import { describeFailure } from '../../../protocol/describe/checks.ts';
import type { CheckedSession, CheckRun } from '../../../protocol/methods/checks.ts';
import { stagesIn } from '../../../worktree/checkpoints/past-work.ts';
import { commitAside } from '../../../worktree/merge/commit-work.ts';
import { chooseTarget, readTarget, requireLivingTarget } from '../../../worktree/merge/preconditions.ts';
import { requireGitWorktree } from '../../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../../worktree/store/records.ts';
import { messageWriter } from '../../branch/messages.ts';
import type { Checkpointer } from '../../checkpoints/checkpointer.ts';
import type { Session } from '../../sessions/session.ts';
import type { RaceList } from '../../tasks/race-list.ts';
import { type CheckJob, CheckRunner, type CheckServices, requireCheckable } from '../check-runner.ts';
import { type Evidence, evidenceOf } from '../evidence.ts';
import { isFresh } from '../passed-checks.ts';
import { type Member, standIns } from './combine.ts';
import { Examination, type Found } from './examine.ts';
import { stacksOf } from './stacks.ts';
import { type Judge, Trials } from './trials.ts';

const READ_AT_ONCE = 4;
const MAX_KEPT_LINES = 200;

export interface TogetherServices extends CheckServices {
  checkpointer: Checkpointer;
  races: RaceList;
}

/** A session that a run is to check, with its line in the result. */
export interface Entrant {
  session: Session;
  worktree: Worktree;
  checked: CheckedSession;
  /** Otherwise it is there only if it has work, and as an alternative to the others in its race. */
  isNamed: boolean;
}

export interface TogetherJob extends CheckJob {
  command: string;
  /** It is filled in as things are found. */
  run: CheckRun;
  /** Runs whose answer may be repeated, the newest first. */
  earlier: CheckRun[];
  keep(failureId: string, evidence: Evidence): void;
}

async function pastOf(checkpointer: Checkpointer, worktree: Worktree, now: string): Member['past'] {
  await checkpointer.closeTurns(worktree);
  const timeline = await checkpointer.timelineOf(worktree);
  return { timeline, stages: stagesIn(timeline.list, now) };
}

/** Undefined for one whose work cannot be read, or may not be run unasked. Its line then says why. */
async function readWork(
  { checkpointer }: TogetherServices,
  job: TogetherJob,
  { session, worktree, checked }: Entrant,
): Promise<Member | undefined> {
  const { caller, settings, isBackground, signal } = job;
  const { repository } = caller;
  try {
    await requireGitWorktree(repository.project, worktree, 'check');
    requireLivingTarget(repository, worktree);
    const name = chooseTarget(worktree, undefined, `spinney merge ${checked.name} --into`);
    const target = await readTarget(repository.git, worktree, name, 'Bring that branch back, then check again.');
    const messages = messageWriter(caller)(session);
    const options = { target: Promise.resolve(target), message: messages.forUncommitted, commit: standIns(repository) };
    const work = await commitAside(repository, worktree, options);
    Object.assign(checked, { tree: work.tree, target: name, targetCommit: target.commit });
    const { base } = work.history;
    if (base && work.tree === (await treeOf(repository.git, base))) checked.state = 'empty';
    else if (isBackground) await requireCheckable(repository, settings, [worktree], true);
    return {
      checked,
      worktree,
      work,
      messages,
      target,
      past: pastOf(checkpointer, worktree, job.run.time).catch(() => undefined),
    };
  } catch (error) {
    signal.throwIfAborted();
    Object.assign(checked, { state: 'left-out', error: reportOf(error) });
    return undefined;
  }
}

async function recordFailure({ run, caller, keep }: TogetherJob, found: Found): Promise<void> {
  const { target, causes, blamed, outcome } = found;
  const [id, names] = [newId(), causes.map(({ name }) => name)];
  // The contenders of a race each have a stack, and all find the same target failing.
  if (!blamed && run.failures.some((other) => !other.blamed && other.target === target)) return;
  keep(id, await evidenceOf(caller.repository.git, found));
  run.failures.push({
    ...{ id, names, target, causes, blamed, message: describeFailure({ names, target, blamed }) },
    setupStep: outcome.setupLabel ?? null,
    exitCode: outcome.ran.exitCode,
    output: outcome.ran.output.slice(-MAX_KEPT_LINES),
    asked: false,
  });
}

function judgeOf(services: CheckServices, job: TogetherJob, members: Member[]): Judge {
  const { store } = job.caller.repository;
  return async (commit, step) => {
    // Only a check that does run is a step worth telling of.
    const begin = once(() => job.begin?.(step));
    const worktrees = members.map(({ worktree }) => worktree).filter((each) => store.find(each.id) === each);
    const verdict = await new CheckRunner(services, { ...job, begin }, worktrees).judge(job.command, commit);
    if (!verdict.wasKnown) job.run.runs++;
    return verdict;
  };
}

function isOfSameWork(earlier: CheckRun, now: CheckRun): boolean {
  const workIn = ({ checkCommand, sessions }: CheckRun): unknown => [
    checkCommand,
    sessions.map((each) => pick(each, ['session', 'tree', 'target', 'targetCommit'])),
  ];
  return earlier.state === 'finished' && isFresh(Date.parse(earlier.time)) && isEqual(workIn(earlier), workIn(now));
}

/** Checks sessions' work as merging them in turn would leave it. It changes no worktree and no branch. */
export async function checkTogether(services: TogetherServices, job: TogetherJob, entrants: Entrant[]): Promise<void> {
  const { run, caller, settings } = job;
  const { repository } = caller;
  const read = await mapAsync(entrants, (entrant) => readWork(services, job, entrant), { concurrency: READ_AT_ONCE });
  const isEmpty = ({ checked }: Pick<Member, 'checked'>): boolean => checked.state === 'empty';
  run.sessions = entrants.filter((entrant) => entrant.isNamed || !isEmpty(entrant)).map(({ checked }) => checked);

  const racing = services.races.open.flatMap(({ contenders }) => contenders.map(({ id }) => id));
  const alone = entrants.filter(({ isNamed, checked }) => !isNamed && racing.includes(checked.session));
  const standsAlone = (member: Member): boolean => alone.some(({ checked }) => checked === member.checked);
  const members = read.filter((member) => member !== undefined);
  const working = members.filter((member) => !isEmpty(member)).map(({ worktree }) => worktree);
  await requireCheckable(repository, settings, working);

  const stacks = stacksOf(members, standsAlone).map((stack) => ({ stack, target: (stack[0] as Member).target }));
  for (const { stack, target } of stacks)
    for (const { checked } of stack) Object.assign(checked, { target: target.name, targetCommit: target.commit });
  const known = job.earlier.find((other) => isOfSameWork(other, run));
  // A pass is remembered in any case.
  if (known?.failures.length) {
    Object.assign(run, structuredClone(pick(known, ['time', 'sessions', 'failures', 'flaky'])));
    return;
  }
  for (const { stack, target } of stacks) {
    const toCheck = stack.filter((member) => !isEmpty(member));
    const trials = new Trials(repository.git, judgeOf(services, job, toCheck), () => (run.flaky = true));
    await new Examination({ repository, trials, onFailure: (found) => recordFailure(job, found) }, target, stack).run();
  }
}
