import { SpinneyError } from '../../base/errors.ts';
import { Queue } from '../../base/queue.ts';
import { plural } from '../../base/text.ts';
import { requireTrust } from '../../config/trust.ts';
import { type Committer, countCommits, writeCommit } from '../../git/commits.ts';
import type { Target } from '../../git/target.ts';
import { CommitHooks, type WithHookCheckout } from '../../worktree/git-hooks/git-hooks.ts';
import { applyPendingCommits, hasPendingCommit } from '../../worktree/merge/advance-head.ts';
import type { BuildOptions } from '../../worktree/merge/build-landing.ts';
import { commitAside } from '../../worktree/merge/commit-work.ts';
import type { Messages } from '../../worktree/merge/messages.ts';
import { chooseTarget, readTarget, requireLivingTarget } from '../../worktree/merge/preconditions.ts';
import { requireMergeFetched } from '../../worktree/publish/merged-there.ts';
import type { Repository } from '../../worktree/repository.ts';
import { problemWith, requireGitWorktree } from '../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { CheckRunner } from '../checks/check-runner.ts';
import type { Caller } from '../rpc/caller.ts';
import type { Session } from '../sessions/session.ts';
import type { MergeServices } from './clean-up.ts';
import type { MergeJob, Round } from './merge-job.ts';

/** Git spends much of its time on the disk, so a few at once are quicker even on one core. */
const GATHERED_AT_ONCE = 4;

/** A session's work, ready to be built on its target as that is now. */
export interface Gathered {
  job: MergeJob;
  order: BuildOptions;
}

/** Takes each job's work as a commit, uncommitted files included. Sets aside those that cannot be merged. */
export async function gatherAll(services: MergeServices, round: Round): Promise<Gathered[]> {
  // Hooks take turns, since each that ran beside another would need a scratch worktree with installs of its own.
  const [readers, hookTurns] = [new Queue(GATHERED_AT_ONCE), new Queue()];
  const gatherOne = async (job: MergeJob): Promise<Gathered[]> => {
    let worktree: Worktree | undefined;
    try {
      const session = await untilLeftAlone(services, job);
      worktree = session.requireWorktree('merge');
      const runner = runnerFor(services, round, [job], [worktree]);
      const withStage: WithHookCheckout = (draft, use) =>
        hookTurns.run(() => runner.withStage(draft, use).finally(() => round.begin([job], null)));
      return [{ job, order: await gather(services, round, job, session, withStage) }];
    } catch (error) {
      job.fail(worktree ? await explained(services, job, worktree, error) : error);
      return [];
    }
  };
  return (await Promise.all(round.jobs.map((job) => readers.run(() => gatherOne(job))))).flat();
}

/** Runs hooks or the check for these jobs, and shows them as busy with that. */
export function runnerFor(services: MergeServices, round: Round, jobs: MergeJob[], worktrees: Worktree[]): CheckRunner {
  const { caller, settings, signal } = round;
  const [begin, print] = [round.begin.bind(round, jobs), round.print.bind(round, jobs)];
  return new CheckRunner(services, { caller: jobs[0]?.caller ?? caller, settings, signal, begin, print }, worktrees);
}

/** A session outlasts its worktree by a moment, in which it would pass for one that never had any. */
function untilLeftAlone({ lock, sessions }: MergeServices, { caller, session }: MergeJob): Promise<Session> {
  return lock.mutate(caller.repository, (held) => sessions.claim(held, session));
}

/** Git fails in many ways when a worktree is taken from under it, and none of them says so. */
export async function explained(
  services: MergeServices,
  job: MergeJob,
  worktree: Worktree,
  error: unknown,
): Promise<unknown> {
  const { repository } = job.caller;
  if (!repository.signal?.aborted && (await problemWith(repository.project, worktree)))
    await untilLeftAlone(services, job).catch(() => {});
  return goneError(repository, worktree) ?? error;
}

/** One that has been to the trash and back has a new record, and what was read of it on the way cannot be trusted. */
function goneError({ store }: Repository, worktree: Worktree): SpinneyError | undefined {
  if (store.find(worktree.id) === worktree) return undefined;
  return new SpinneyError(
    'unknown-session',
    `${worktree.name} was removed during its merge, so nothing was merged.`,
    'Find it with "spinney history" or "spinney ls", bring it back if need be, and merge again.',
  );
}

/** Why work that has been gathered must no longer land, if the user has since taken any of it back. */
export function withdrawalOf({ actions }: MergeServices, { caller, progress }: MergeJob): SpinneyError | undefined {
  if (!progress.gathered) return undefined;
  const { worktree, actions: earlier } = progress.gathered;
  const gone = goneError(caller.repository, worktree);
  const action = actions.all.find((each) => each.worktree === worktree.id && !earlier.includes(each.id));
  if (gone || !action) return gone;
  return new SpinneyError(
    'cancelled',
    `A ${action.cause} took back work of ${worktree.name} during its merge, so nothing was merged.`,
    `To merge what it has now: spinney merge ${worktree.name}`,
  );
}

export function lookAtTarget({ git }: Repository, worktree: Worktree, name: string): Promise<Target> {
  return readTarget(git, worktree, name, 'Name another with --into BRANCH.');
}

async function gather(
  services: MergeServices,
  { settings, countUndone }: Round,
  job: MergeJob,
  session: Session,
  withStage: WithHookCheckout,
): Promise<BuildOptions> {
  const { caller, quick: repository, options, progress, messagesOf } = job;
  const { into, noCheck, withLarge, withBase, strategy = settings.mergeStrategy } = options;
  const worktree = progress.gathered?.worktree ?? session.requireWorktree('merge');
  const withdrawal = withdrawalOf(services, job) ?? goneError(repository, worktree);
  if (withdrawal) throw withdrawal;
  const actions = services.actions.all.map(({ id }) => id);
  await requireGitWorktree(repository.project, worktree, 'merge');
  await requireMergeFetched(repository.git, worktree);
  if (!into) requireLivingTarget(repository, worktree);
  const name = chooseTarget(worktree, into, `spinney merge ${worktree.name} --into`);
  if (!noCheck) await requireTrust(repository.project, settings, 'checkCommand');
  const order = { worktree, withBase, strategy };
  const messagesWith = ({ judgeMessages: isJudged }: CommitHooks): Messages =>
    messagesOf(session, {
      ...options,
      strategy,
      isJudged,
      onSubject: (subject) => Object.assign(progress, { subject }),
    });
  const undone = countUndone();
  // A revert gives commits new ids. Under the old ones, the work that it took out would pass for merged.
  if (progress.gathered?.undone === undone) {
    const { work, hooks } = progress.gathered;
    return {
      ...order,
      work,
      messages: messagesWith(hooks),
      commit: hooks.committer(withStage),
      target: await lookAtTarget(repository, worktree, name),
    };
  }

  if (hasPendingCommit(repository, worktree))
    await services.lock.mutateWorktree(caller.repository, worktree.id, (held) => applyPendingCommits(held, worktree));
  const [hooks, target] = await Promise.all([
    CommitHooks.find(repository, worktree),
    lookAtTarget(repository, worktree, name),
  ]);
  const commit = hooks.committer(withStage);
  const messages = messagesWith(hooks);
  const work = await commitAside(repository, worktree, {
    target: Promise.resolve(target),
    withLarge,
    withBase,
    message: messages.forUncommitted,
    // A squash makes one commit of it all, and that is the one for hooks to see.
    commit: strategy === 'squash' ? unhooked(repository) : commit,
  });
  progress.gathered = { worktree, work, hooks, undone, actions };
  const gathered = { ...order, work, messages, commit, target };
  if (name !== worktree.target) await tellOfBase(caller, gathered);
  return gathered;
}

export function unhooked({ git }: Repository): Committer {
  return (draft) => writeCommit(git, draft);
}

/** Into another branch, the user may have meant all that the session has. */
async function tellOfBase({ repository, notify }: Caller, { worktree, work, target }: BuildOptions): Promise<void> {
  const { strays } = work.history;
  if (strays.length === 0 || worktree.inherited) return;
  const count = await countCommits(repository.git, ...strays, '--not', target.commit);
  const text = `${worktree.name} started from ${plural(count, 'commit')} that ${target.name} lacks. Only its own work lands there, unless you add --with-base.`;
  notify({ level: 'warning', text });
}
