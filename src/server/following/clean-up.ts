import { SpinneyError } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { numberOf } from '../../protocol/describe/pull-requests.ts';
import { type DiscardResult, listWork } from '../../protocol/sessions.ts';
import { hasArrived } from '../../worktree/publish/merged-there.ts';
import { workAtStake } from '../../worktree/remove/remove.ts';
import type { Repository } from '../../worktree/repository.ts';
import { editorsIn } from '../beside/editors.ts';
import { ACTION } from '../process/lock.ts';
import { type Caller, withLock } from '../rpc/caller.ts';
import { requireMayRemove } from '../rpc/permissions.ts';
import type { Services, Uses } from '../services.ts';
import { noteIrreversible } from '../sessions/lifecycle.ts';
import type { Session } from '../sessions/session.ts';
import { type KnownPullRequest, pullRequestOf } from './known-pull-request.ts';

const MAX_LISTED_LINES = 20;

export function requireMerged(services: Uses<'following'>, session: Session): KnownPullRequest {
  const pullRequest = pullRequestOf(services, session);
  const { name } = session.record;
  const { state } = services.following.describe(session) ?? {};
  if (pullRequest && state === 'merged') return pullRequest;
  const message = state ? `The pull request of ${name} has not been merged.` : `${name} has no pull request.`;
  throw new SpinneyError('not-merged', message, `To remove it all the same: spinney discard ${name}`);
}

/** What a merged session holds that its target lacks, and that a clean-up would remove. It asks git, and not the forge. */
export async function unmergedWork(
  { sessions }: Uses<'sessions'>,
  repository: Repository,
  { worktree }: KnownPullRequest,
): Promise<string[]> {
  const there = sessions.inWorktree(worktree.id);
  const [work, editors] = await Promise.all([workAtStake(repository, worktree), editorsIn(there)]);
  const busy = there.filter(({ state }) => state === 'working' || state === 'needs-input');
  return [
    ...listWork(work, MAX_LISTED_LINES),
    ...editors.map((editor) => `any unsaved text in ${editor}`),
    ...busy.map(({ record }) => `the turn that ${record.name} is in the middle of`),
  ];
}

/** Why its commits may still count as unmerged. */
export async function whyNotLanded(
  { git }: Repository,
  { worktree, standing }: KnownPullRequest,
): Promise<string | undefined> {
  if (worktree.unfetchedMerge) return 'Spinney could not fetch the merge to compare with. Run "git fetch".';
  if (await hasArrived(git, worktree, standing)) return undefined;
  return `Its target, ${worktree.target}, does not have the merge of ${numberOf(standing)}.`;
}

/** Removes the worktree and all of its sessions. */
export function removeMerged(
  services: Services,
  caller: Caller,
  pullRequest: KnownPullRequest,
  confirmed: boolean,
): Promise<DiscardResult> {
  const { sessions, lifecycle, log } = services;
  const { worktree, session } = pullRequest;
  return withLock(caller, async ({ repository }) => {
    const { name } = (await sessions.claim(repository, session.record.id, ACTION + newId())).record;
    await requireMayRemove(caller, worktree);
    // The removal routine checks the files too, but only after stopping the agent. A refusal should leave it running.
    const left = confirmed
      ? []
      : await repository.locks.unlocked(() => unmergedWork(services, repository, pullRequest));
    if (left.length > 0) {
      const hint = `To clean up all the same, which can be undone: spinney pr ${name} --clean-up --yes`;
      const message = `${name} holds more than was merged.`;
      throw new SpinneyError(
        'has-work',
        `${message} ${(await whyNotLanded(repository, pullRequest)) ?? ''}`.trim(),
        hint,
        left,
      );
    }
    const outcome = await lifecycle.remove(repository, worktree, { cause: 'discard', confirmed });
    if (!outcome.removed)
      throw new SpinneyError('kept', `${name} was kept: ${outcome.reason}.`, 'See to that, then clean it up again.');
    if (!outcome.undo) await noteIrreversible(repository, `clean up ${name}`);
    log.info(`cleaned up ${name}`);
    return { name, undo: outcome.undo, note: outcome.note };
  });
}
