import { SpinneyError } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import { requireTrust } from '../../config/trust.ts';
import { type Committer, writeCommit } from '../../git/commits.ts';
import { countCommits } from '../../git/graph.ts';
import type { Target } from '../../git/target.ts';
import type { CollectResult } from '../../protocol/family.ts';
import { problemWith, requireGitWorktree } from '../../worktree/admin.ts';
import { parentAmong } from '../../worktree/family/inherited.ts';
import { adoptEarlierLandings, hasUnadopted } from '../../worktree/merge/adopt.ts';
import { type BuildOrder, type Built, buildLanding } from '../../worktree/merge/build.ts';
import { CommitHooks } from '../../worktree/merge/commit-hooks.ts';
import { commitAside } from '../../worktree/merge/commit-work.ts';
import { carrySubmodules, land, retargetDependants } from '../../worktree/merge/land.ts';
import { describeUncommitted } from '../../worktree/merge/messages.ts';
import { requireNoEditsInTheWay, TARGETS } from '../../worktree/merge/move-target.ts';
import { chooseTarget, readTarget, requireLivingTarget } from '../../worktree/merge/target.ts';
import type { Worktree } from '../../worktree/records.ts';
import { collectChild } from '../family/collect.ts';
import type { Request } from '../request.ts';
import type { Session } from '../sessions/session.ts';
import type { Workspace } from '../workspace.ts';
import type { Merged } from './clean-up.ts';
import { ProvingGround } from './proving-ground.ts';
import { HOLDS_LARGE } from './remains.ts';
import type { Turn } from './turn.ts';

/** How often to build and check the merge again because someone else moved the target first. */
const MAX_ATTEMPTS = 5;

/**
 * Lands all of a session's work, uncommitted files included. The result is built and checked aside, and only the
 * last step takes the lock. So whatever goes wrong, neither the worktree nor the target has been touched.
 * A child's work goes to its parent's files instead, and is checked when the parent lands.
 */
export async function mergeSession(turn: Turn): Promise<Merged | CollectResult> {
  const { workspace } = turn.request;
  // A session outlasts its worktree by a moment, in which it would pass for one that never had any.
  const session = await untilLeftAlone(turn.request, turn.session);
  const worktree = session.requireWorktree('merge');
  try {
    return await mergeWorktree(turn, worktree, session.record.prompt ?? undefined);
  } catch (error) {
    // Git fails in many ways when a worktree is taken from under it, and none of them says so.
    if (!turn.signal.aborted && (await problemWith(workspace.project, worktree)))
      await untilLeftAlone(turn.request, turn.session).catch(() => {});
    requireStillThere(workspace, worktree);
    throw error;
  }
}

/** Waits for any other operation on a session's worktree. */
function untilLeftAlone(request: Request, session: string): Promise<Session> {
  return request.workspace.lock.mutate(request.repository, (repository) =>
    request.workspace.sessions.claim(repository, session),
  );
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

async function mergeWorktree(turn: Turn, worktree: Worktree, prompt?: string): Promise<Merged | CollectResult> {
  const { request, options, settings } = turn;
  const { workspace, repository } = request;
  await requireGitWorktree(workspace.project, worktree, 'merge');
  const hasParent = (): boolean => options.into === undefined && !!parentAmong(workspace.ledger.worktrees, worktree);
  const collected =
    hasParent() &&
    (await workspace.lock.mutate(repository, async (held) => {
      turn.signal.throwIfAborted();
      // The parent may have gone while this waited.
      return (
        hasParent() &&
        collectChild(
          { ...request, repository: held },
          { session: turn.session, keep: options.keep, withLarge: options.withLarge },
        )
      );
    }));
  if (collected) return collected;
  if (!options.into) requireLivingTarget(repository, worktree);
  const name = chooseTarget(worktree, options.into, `spinney merge ${worktree.name} --into`);
  const lookAtTarget = (): Promise<Target> =>
    readTarget(repository.git, worktree, name, 'Name another with --into BRANCH.');
  if (!options.noCheck) await requireTrust(workspace.project, settings, 'checkCommand');
  const check = options.noCheck ? undefined : settings.checkCommand;
  const ground = new ProvingGround(turn, worktree);
  const { undone } = workspace;
  const wasAnyUndone = (): boolean => workspace.undone !== undone;
  if (hasUnadopted(repository, worktree)) {
    await workspace.lock.mutate(repository, async (held) => {
      await held.hold.claim(worktree.id);
      await adoptEarlierLandings(held, worktree);
    });
  }
  const first = lookAtTarget();
  const work = await gatherWork(turn, ground, worktree, first, prompt);
  if (name !== worktree.target) await tellOfBase(request, work, await first);

  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const order = { ...work, target: await (attempt === 0 && !ground.wasUsed ? first : lookAtTarget()) };
    const built = await buildLanding(repository, order);
    const submodules = built ? await carrySubmodules(repository, order, built) : [];
    if (built && check) await requireNoEditsInTheWay(repository, name, order.target.commit, built.after);
    const failure = built && check ? await ground.check(check, built.after, name) : undefined;
    if (failure && (await lookAtTarget()).commit === order.target.commit) throw failure;
    if (failure) continue;
    const merged = await workspace.lock.mutate(repository, async (held) => {
      const holder = workspace.ledger.worktrees.find(({ branch }) => branch === name);
      await held.hold.claim(worktree.id, holder?.id, TARGETS);
      return !wasAnyUndone() && moveTargetFor({ ...turn, request: { ...request, repository: held } }, order, built);
    });
    if (merged) return { ...merged, submodules };
    // A revert gives commits new ids. Under the old ones, the work that it took out would pass for merged.
    if (wasAnyUndone()) return mergeWorktree(turn, worktree, prompt);
  }
  throw new SpinneyError('target-busy', `${name} keeps moving, so nothing was merged.`, 'Merge again in a moment.');
}

/** Into another branch, the user may have meant all that the session has. */
async function tellOfBase(
  { repository, notify }: Request,
  { worktree, work }: Omit<BuildOrder, 'target'>,
  target: Target,
): Promise<void> {
  const { strays } = work.history;
  if (strays.length === 0 || worktree.inherited) return;
  const count = await countCommits(repository.git, ...strays, '--not', target.commit);
  const text = `${worktree.name} started from ${plural(count, 'commit')} that ${target.name} lacks. Only its own work lands there, unless you add --with-base.`;
  notify({ level: 'warning', text });
}

/** The part of a merge that does not depend on where the target stands. */
async function gatherWork(
  { request: { repository }, options, settings }: Turn,
  ground: ProvingGround,
  worktree: Worktree,
  target: Promise<Target>,
  prompt?: string,
): Promise<Omit<BuildOrder, 'target'>> {
  const { message, withLarge, withBase, strategy = settings.mergeStrategy } = options;
  const [hooks] = await Promise.all([CommitHooks.find(repository, worktree), target]);
  const commit = hooks.committer(ground.withStage);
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

/** Gives nothing if the target has moved since this was built. */
async function moveTargetFor(
  turn: Turn,
  order: BuildOrder,
  built?: Built,
): Promise<Omit<Merged, 'submodules'> | undefined> {
  const { workspace, repository } = turn.request;
  const { worktree, work, target } = order;
  turn.signal.throwIfAborted();
  requireStillThere(workspace, worktree);
  const { name } = workspace.sessions.require(turn.session).record;
  const landed = built && (await land(repository, order, built, turn.item));
  if (built && !landed) return undefined;
  workspace.log.info(`merged ${name} into ${target.name}: ${landed?.landing.after ?? 'nothing new'}`);

  const merged = { name, order, ...landed };
  if (turn.options.keep) return { ...merged, reasonToKeep: 'you asked to keep it' };
  if (work.leftOut.length > 0) return { ...merged, reasonToKeep: HOLDS_LARGE };
  if (!landed && workspace.sessions.inWorktree(worktree.id).some(({ isAlive }) => isAlive))
    return { ...merged, reasonToKeep: 'it is still running' };
  await retargetDependants(repository, worktree, target.name).catch((error) => workspace.log.error('retarget', error));
  return merged;
}
