import { SpinneyError } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import type { Params } from '../../protocol/api.ts';
import type { CollectResult } from '../../protocol/methods/landing.ts';
import { collectWork } from '../../worktree/children/collect.ts';
import type { Parent } from '../../worktree/children/parent.ts';
import { parentAmong } from '../../worktree/children/parent.ts';
import { advanceHead } from '../../worktree/merge/advance-head.ts';
import { TARGETS } from '../../worktree/merge/move-target.ts';
import { ONLY_BY_USER, type RemovalOutcome } from '../../worktree/remove/remove.ts';
import type { Repository } from '../../worktree/repository.ts';
import { namingResolved } from '../../worktree/resolve/resolve.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import type { WorktreeStore } from '../../worktree/store/worktree-store.ts';
import { keptForEditors } from '../beside/editors.ts';
import { messageWriter } from '../branch/messages.ts';
import { ACTION } from '../process/lock.ts';
import { noteIrreversible } from '../sessions/lifecycle.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { findUnmerged, HOLDS_LARGE, type MergeServices, unmergedFields } from './clean-up.ts';

/** Merges a child's work into its parent's files, and cleans it up. Call it with the lock held. */
export async function collectChild(
  { sessions, lifecycle, log }: Pick<MergeServices, 'sessions' | 'lifecycle' | 'log'>,
  repository: Repository,
  params: Params<'collect'>,
): Promise<CollectResult> {
  const asked = sessions.require(params.session);
  const into = requireParent(sessions, repository.store, asked, asked.requireWorktree('collect')).worktree;
  // A merge into the main checkout's branch writes its files too.
  const session = await sessions.claim(repository, params.session, into?.id ?? TARGETS, ACTION + newId());
  const { name } = session.record;
  const child = session.requireWorktree('collect');
  const parent = requireParent(sessions, repository.store, session, child);
  const { markers, withLarge } = params;
  const order = { message: messageWriter({ repository })(session).forUncommitted, markers, withLarge };
  const collected = await repository.locks.unlocked(() => collectWork(repository, child, parent, order));
  const { work, files, conflicts, resolved } = collected;
  const unmerged = await findUnmerged(repository, child, work);
  log.info(`collected ${name} into ${parent.name}`);

  // The parent has the work by now, so no failure from here on fails the collection.
  const keep = (error: unknown): RemovalOutcome => lifecycle.keepAfterFailure(name, error);
  const reason = params.keep ? 'you asked to keep it' : await reasonToKeep(sessions, child, collected);
  const outcome: RemovalOutcome = reason
    ? { removed: false, reason }
    : await lifecycle.remove(repository, child, { cause: 'merge', work }).catch(keep);
  const result = {
    name,
    target: parent.name,
    commit: null,
    files,
    collected: true,
    conflicts,
    ...namingResolved(resolved),
  } as const;
  if (outcome.removed)
    return { ...result, ...unmergedFields(unmerged, outcome.leftOut), kept: null, undo: outcome.undo };
  if (child.collected?.tip === work.tip) await advanceHead(repository, child, work).catch(keep);
  if (files.length > 0) await noteIrreversible(repository, `collect ${name} and keep its worktree`).catch(keep);
  return { ...result, ...unmergedFields(unmerged), kept: outcome.reason, undo: null };
}

type Collected = Awaited<ReturnType<typeof collectWork>>;

async function reasonToKeep(
  sessions: Sessions,
  child: Worktree,
  { work, files, conflicts }: Collected,
): Promise<string | undefined> {
  if (child.adopted) return ONLY_BY_USER;
  if (work.leftOut.length > 0) return HOLDS_LARGE;
  if (conflicts.length > 0) return 'its version may help with the conflicts';
  const states = sessions.inWorktree(child.id).flatMap((each) => (sessions.ownerOf(each) ? [] : each.state));
  if (states.includes('working') || states.includes('setup')) return 'it is still working';
  if (states.includes('needs-input')) return 'it is waiting for an answer';
  const hasGivenNothing = files.length === 0 && !child.collected;
  return hasGivenNothing && states.includes('running')
    ? 'it is still running'
    : keptForEditors(sessions.inWorktree(child.id));
}

function requireParent(sessions: Sessions, store: WorktreeStore, session: Session, child: Worktree): Parent {
  const { name } = session.record;
  const origin = parentAmong(store.worktrees, child);
  const [starter] = sessions.ancestorsOf(session);
  const worktree = starter?.worktree;
  if (starter && worktree === child) {
    const message = `${name} works in the folder of ${starter.record.name}, so its changes are there already.`;
    throw new SpinneyError('not-isolated', message, `To close its pane: spinney discard ${name}`);
  }
  if (origin) return { name: origin.name, worktree: origin };
  if (starter) return { name: starter.record.name, worktree };
  const message = `${name} has no parent session to take its work.`;
  throw new SpinneyError('no-parent', message, `Land it on its target instead: spinney merge ${name}`);
}
