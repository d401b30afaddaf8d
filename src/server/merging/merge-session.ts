import { SpinneyError } from '../../base/errors.ts';
import { requireTrust } from '../../config/trust.ts';
import type { Committer } from '../../git/commits.ts';
import { writeCommit } from '../../git/commits.ts';
import type { CollectResult } from '../../protocol/family.ts';
import { problemWith, requireGitWorktree } from '../../worktree/admin.ts';
import { parentAmong } from '../../worktree/family/inherited.ts';
import { adoptEarlierLandings, hasUnadopted } from '../../worktree/merge/adopt.ts';
import { type BuildOrder, type Built, buildLanding } from '../../worktree/merge/build.ts';
import { warningOfCarried } from '../../worktree/merge/carried.ts';
import { CommitHooks } from '../../worktree/merge/commit-hooks.ts';
import { land, retargetDependants } from '../../worktree/merge/land.ts';
import { describeUncommitted } from '../../worktree/merge/messages.ts';
import { requireNoEditsInTheWay } from '../../worktree/merge/move-target.ts';
import { takeSnapshot } from '../../worktree/merge/snapshot.ts';
import { chooseTarget, readTarget, type Target } from '../../worktree/merge/target.ts';
import type { Worktree } from '../../worktree/records.ts';
import { collectChild } from '../family/collect.ts';
import type { Workspace } from '../workspace.ts';
import type { Landed } from './clean-up.ts';
import { ProvingGround } from './proving-ground.ts';
import type { Turn } from './turn.ts';

/** How often to build and check the merge again because someone else moved the target first. */
const MAX_ATTEMPTS = 5;

/**
 * Lands all of a session's work, uncommitted files included. The result is built and checked aside, and only the
 * last step takes the workspace's queue. So whatever goes wrong, neither the worktree nor the target has been touched.
 * A child's work goes to its parent's files instead, and is checked when the parent lands.
 */
export async function mergeSession(turn: Turn): Promise<Landed | CollectResult> {
  const { workspace } = turn.request;
  // A session outlasts its worktree by a moment, in which it would pass for one that never had any.
  if (!workspace.worktreeOf(workspace.requireSession(turn.session))) await workspace.queue.run(async () => {});
  const session = workspace.requireSession(turn.session);
  const worktree = workspace.requireWorktree(session, 'merge');
  try {
    return await mergeWorktree(turn, worktree, session.record.prompt ?? undefined);
  } catch (error) {
    // Git fails in many ways when a worktree is taken from under it, and none of them says so.
    if (!turn.signal.aborted && (await problemWith(workspace.project, worktree)))
      await workspace.queue.run(async () => {});
    requireStillThere(workspace, worktree);
    throw error;
  }
}

/** One that has been to the trash and back has a new record, and what was read of it on the way cannot be trusted. */
function requireStillThere({ ledger }: Workspace, worktree: Worktree): void {
  if (ledger.find(worktree.id) === worktree) return;
  throw new SpinneyError(
    'unknown-session',
    `${worktree.name} was removed during its merge, so nothing was merged.`,
    'Find it with "spinney history" or "spinney ls", bring it back if need be, and merge again.',
  );
}

async function mergeWorktree(turn: Turn, worktree: Worktree, prompt?: string): Promise<Landed | CollectResult> {
  const { request, options, settings } = turn;
  const { workspace, repository } = request;
  await requireGitWorktree(workspace.project, worktree, 'merge');
  const hasParent = (): boolean => options.into === undefined && !!parentAmong(workspace.ledger.worktrees, worktree);
  const collected =
    hasParent() &&
    (await workspace.queue.run(async () => {
      turn.signal.throwIfAborted();
      // The parent may have gone while this waited.
      return hasParent() && collectChild(request, { session: turn.session, keep: options.keep });
    }));
  if (collected) return collected;
  const name = chooseTarget(worktree, options.into, `spinney merge ${worktree.name} --into`);
  const lookAtTarget = (): Promise<Target> => readTarget(repository.git, name, 'Name another with --into BRANCH.');
  if (!options.noCheck) await requireTrust(workspace.project, settings, 'checkCommand');
  const check = options.noCheck ? undefined : settings.checkCommand;
  const ground = new ProvingGround(turn, worktree);
  const earlier = workspace.ledger.landings;
  const wasAnyUndone = (): boolean =>
    earlier.some(({ id }) => !workspace.ledger.journal.some((each) => each.id === id));
  if (hasUnadopted(repository, worktree)) await workspace.queue.run(() => adoptEarlierLandings(repository, worktree));
  const work = await gatherWork(turn, ground, worktree, name, prompt);

  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const order = { ...work, target: await lookAtTarget() };
    const warning = await warningOfCarried(repository, order);
    if (warning && attempt === 0) request.notify({ level: 'warning', text: warning });
    const built = await buildLanding(repository, order);
    if (built && check) await requireNoEditsInTheWay(repository, name, order.target.commit, built.after);
    const failure = built && check ? await ground.check(check, built.after, name) : undefined;
    if (failure && (await lookAtTarget()).commit === order.target.commit) throw failure;
    if (failure) continue;
    const landed = await workspace.queue.run(async () => !wasAnyUndone() && moveTargetFor(turn, order, built));
    if (landed) return landed;
    // A revert gives commits new ids. Under the old ones, the work that it took out would pass for merged.
    if (wasAnyUndone()) return mergeWorktree(turn, worktree, prompt);
  }
  throw new SpinneyError('target-busy', `${name} keeps moving, so nothing was merged.`, 'Merge again in a moment.');
}

/** The part of a merge that does not depend on where the target stands. */
async function gatherWork(
  { request: { repository }, options, settings }: Turn,
  ground: ProvingGround,
  worktree: Worktree,
  target: string,
  prompt?: string,
): Promise<Omit<BuildOrder, 'target'>> {
  const { message, strategy = settings.mergeStrategy } = options;
  const hooks = await CommitHooks.find(repository, worktree);
  const commit = hooks.committer(ground.withStage);
  // A squash makes one commit of it all, and that is the one for hooks to see.
  const unhooked: Committer = (draft) => writeCommit(repository.git, draft);
  // A hook that refuses the prompt as a message must leave the user a way to land.
  const usesMessage = strategy === 'rebase' || hooks.judgeMessages;
  const snapshot = await takeSnapshot(repository, worktree, {
    target,
    message: (usesMessage && message) || describeUncommitted(worktree.name, prompt),
    commit: strategy === 'squash' ? unhooked : commit,
  });
  return { worktree, snapshot, strategy, message, prompt, commit };
}

/** Gives nothing if the target has moved since this was built. */
async function moveTargetFor(turn: Turn, order: BuildOrder, built?: Built): Promise<Landed | undefined> {
  const { workspace, repository } = turn.request;
  const { worktree, target } = order;
  turn.signal.throwIfAborted();
  requireStillThere(workspace, worktree);
  const { name } = workspace.requireSession(turn.session).record;
  const landing = built && (await land(repository, order, built, turn.item));
  if (built && !landing) return undefined;
  workspace.log.info(`merged ${name} into ${target.name}: ${landing?.after ?? 'nothing new'}`);

  if (turn.options.keep) return { name, order, landing, reasonToKeep: 'you asked to keep it' };
  if (!landing && workspace.sessions.inWorktree(worktree.id).some(({ isAlive }) => isAlive))
    return { name, order, reasonToKeep: 'it is still running' };
  await retargetDependants(repository, worktree, target.name).catch((error) => workspace.log.error('retarget', error));
  return { name, order, landing };
}
