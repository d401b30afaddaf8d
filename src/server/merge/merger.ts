import { SpinneyError } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import type { Settings } from '../../config/settings.ts';
import { requireTrust } from '../../config/trust.ts';
import { type Committer, countCommits, writeCommit } from '../../git/commits.ts';
import type { Target } from '../../git/target.ts';
import type { CollectResult, MergeOptions, MergeResult } from '../../protocol/methods/landing.ts';
import { parentAmong } from '../../worktree/children/parent.ts';
import { CommitHooks } from '../../worktree/git-hooks/git-hooks.ts';
import { applyPendingCommits, hasPendingCommit } from '../../worktree/merge/advance-head.ts';
import { type BuildOptions, type BuiltMerge, buildLanding } from '../../worktree/merge/build-landing.ts';
import { commitAside } from '../../worktree/merge/commit-work.ts';
import { carrySubmodules, land, retargetDependents } from '../../worktree/merge/land.ts';
import { describeUncommitted } from '../../worktree/merge/messages.ts';
import { type MoveHook, requireNoEditsInTheWay, TARGETS } from '../../worktree/merge/move-target.ts';
import { chooseTarget, readTarget, requireLivingTarget } from '../../worktree/merge/preconditions.ts';
import type { Repository } from '../../worktree/repository.ts';
import { problemWith, requireGitWorktree } from '../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { type CheckJob, CheckRunner } from '../checks/check-runner.ts';
import type { Caller } from '../rpc/caller.ts';
import type { Session } from '../sessions/session.ts';
import { cleanUp, HOLDS_LARGE, type Merged, type MergeServices } from './clean-up.ts';
import { collectChild } from './collect.ts';

/** How often to build and check the merge again because someone else moved the target first. */
const MAX_ATTEMPTS = 5;

/** One session's merge, as the queue hands it over. Its signal is heeded until the target starts to move. */
interface MergeJob extends CheckJob {
  services: MergeServices;
  /** The session's id. */
  session: string;
  /** The id of the queue's item. */
  item: string;
  options: MergeOptions;
  /** As they were when the user asked, so that a session which lands cannot change the check for the next. */
  settings: Settings;
  /** How many merges have been taken back or reverted, which spoils any that is being built. */
  countUndone(): number;
}

/** What is left to do once the target has moved. The next merge need not wait for it. */
interface AfterMerge {
  /** The user's post-merge hook. */
  runHook?: MoveHook;
  cleanUp(): Promise<MergeResult>;
}

/**
 * Lands all of a session's work, uncommitted files included. The result is built and checked aside, and only the
 * last step takes the lock. So whatever goes wrong, neither the worktree nor the target has been touched.
 */
export async function mergeSession(job: MergeJob): Promise<AfterMerge> {
  const { lock, sessions } = job.services;
  const { repository } = job.caller;
  const untilLeftAlone = (): Promise<Session> => lock.mutate(repository, (held) => sessions.claim(held, job.session));
  // A session outlasts its worktree by a moment, in which it would pass for one that never had any.
  const session = await untilLeftAlone();
  const worktree = session.requireWorktree('merge');
  try {
    return await mergeWorktree(job, worktree, session.record.prompt ?? undefined);
  } catch (error) {
    // Git fails in many ways when a worktree is taken from under it, and none of them says so.
    if (!job.signal.aborted && (await problemWith(repository.project, worktree)))
      await untilLeftAlone().catch(() => {});
    requireStillThere(repository, worktree);
    throw error;
  }
}

async function mergeWorktree(job: MergeJob, worktree: Worktree, prompt?: string): Promise<AfterMerge> {
  const { services, caller, options, settings } = job;
  const { repository } = caller;
  const { lock } = services;
  await requireGitWorktree(repository.project, worktree, 'merge');
  const collected = await collectIfChild(job, worktree);
  if (collected) return { cleanUp: async () => collected };

  if (!options.into) requireLivingTarget(repository, worktree);
  const name = chooseTarget(worktree, options.into, `spinney merge ${worktree.name} --into`);
  const lookAtTarget = (): Promise<Target> =>
    readTarget(repository.git, worktree, name, 'Name another with --into BRANCH.');
  if (!options.noCheck) await requireTrust(repository.project, settings, 'checkCommand');
  const check = options.noCheck ? undefined : settings.checkCommand;
  const runner = new CheckRunner(services, job, [worktree]);
  const undone = job.countUndone();
  const wasAnyUndone = (): boolean => job.countUndone() !== undone;
  if (hasPendingCommit(repository, worktree))
    await lock.mutateWorktree(repository, worktree.id, (held) => applyPendingCommits(held, worktree));
  const first = lookAtTarget();
  const work = await gatherWork(job, runner, worktree, first, prompt);
  if (name !== worktree.target) await tellOfBase(caller, { ...work, target: await first });

  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const order = { ...work, target: await (attempt === 0 && !runner.wasUsed ? first : lookAtTarget()) };
    const built = await buildLanding(repository, order);
    const submodules = built ? await carrySubmodules(repository, order, built) : [];
    if (built && check) {
      await requireNoEditsInTheWay(repository, name, order.target.commit, built.after);
      const failure = await runner.check(check, built.after, name);
      if (failure && (await lookAtTarget()).commit === order.target.commit) throw failure;
      if (failure) continue;
    }
    const merged = await lock.mutate(repository, async (held) => {
      const holder = held.store.worktrees.find(({ branch }) => branch === name);
      await held.locks.claim(worktree.id, holder?.id, TARGETS);
      return !wasAnyUndone() && moveTarget(held, job, order, built);
    });
    if (merged)
      return { runHook: merged.runHook, cleanUp: () => cleanUp(services, repository, { ...merged, submodules }) };
    // A revert gives commits new ids. Under the old ones, the work that it took out would pass for merged.
    if (wasAnyUndone()) return mergeWorktree(job, worktree, prompt);
  }
  throw new SpinneyError('target-busy', `${name} keeps moving, so nothing was merged.`, 'Merge again in a moment.');
}

/** A child's work goes to its parent's files instead, and is checked when the parent lands. */
async function collectIfChild(job: MergeJob, worktree: Worktree): Promise<CollectResult | undefined> {
  const { services, caller, session, options, signal } = job;
  const { into, keep, withLarge } = options;
  const hasParent = (): boolean => into === undefined && !!parentAmong(caller.repository.store.worktrees, worktree);
  if (!hasParent()) return undefined;
  return services.lock.mutate(caller.repository, async (held) => {
    signal.throwIfAborted();
    // The parent may have gone while this waited.
    return hasParent() ? collectChild(services, held, { session, keep, withLarge }) : undefined;
  });
}

/** Gives nothing if the target has moved since this was built. */
async function moveTarget(
  held: Repository,
  job: MergeJob,
  order: BuildOptions,
  built?: BuiltMerge,
): Promise<Omit<Merged, 'submodules'> | undefined> {
  const { sessions, log } = job.services;
  const { worktree, work, target } = order;
  job.signal.throwIfAborted();
  requireStillThere(held, worktree);
  const { name } = sessions.require(job.session).record;
  const landed = built && (await land(held, order, built, job.item));
  if (built && !landed) return undefined;
  log.info(`merged ${name} into ${target.name}: ${landed?.landing.after ?? 'nothing new'}`);

  const merged = { name, order, ...landed };
  if (job.options.keep) return { ...merged, reasonToKeep: 'you asked to keep it' };
  if (work.leftOut.length > 0) return { ...merged, reasonToKeep: HOLDS_LARGE };
  if (!landed && sessions.inWorktree(worktree.id).some((each) => each.isAlive && !sessions.ownerOf(each)))
    return { ...merged, reasonToKeep: 'it is still running' };
  await retargetDependents(held, worktree, target.name).catch((error) => log.error('retarget', error));
  return merged;
}

/** One that has been to the trash and back has a new record, and what was read of it on the way cannot be trusted. */
function requireStillThere({ store }: Repository, worktree: Worktree): void {
  if (store.find(worktree.id) === worktree) return;
  throw new SpinneyError(
    'unknown-session',
    `${worktree.name} was removed during its merge, so nothing was merged.`,
    'Find it with "spinney history" or "spinney ls", bring it back if need be, and merge again.',
  );
}

/** Into another branch, the user may have meant all that the session has. */
async function tellOfBase({ repository, notify }: Caller, { worktree, work, target }: BuildOptions): Promise<void> {
  const { strays } = work.history;
  if (strays.length === 0 || worktree.inherited) return;
  const count = await countCommits(repository.git, ...strays, '--not', target.commit);
  const text = `${worktree.name} started from ${plural(count, 'commit')} that ${target.name} lacks. Only its own work lands there, unless you add --with-base.`;
  notify({ level: 'warning', text });
}

/** The part of a merge that does not depend on where the target stands. */
async function gatherWork(
  { caller: { repository }, options, settings }: MergeJob,
  runner: CheckRunner,
  worktree: Worktree,
  target: Promise<Target>,
  prompt?: string,
): Promise<Omit<BuildOptions, 'target'>> {
  const { message, withLarge, withBase, strategy = settings.mergeStrategy } = options;
  const [hooks] = await Promise.all([CommitHooks.find(repository, worktree), target]);
  const commit = hooks.committer(runner.withStage);
  // A squash makes one commit of it all, and that is the one for hooks to see.
  const unhooked: Committer = (draft) => writeCommit(repository.git, draft);
  // A hook that refuses the prompt as a message must leave the user a way to land.
  const usesMessage = strategy === 'rebase' || hooks.judgeMessages;
  const work = await commitAside(repository, worktree, {
    target,
    withLarge,
    withBase,
    message: (usesMessage && message) || describeUncommitted(worktree.name, prompt),
    commit: strategy === 'squash' ? unhooked : commit,
  });
  return { worktree, work, withBase, strategy, message, prompt, commit };
}
