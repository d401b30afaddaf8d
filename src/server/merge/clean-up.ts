import { readReflog } from '../../git/history/reflog.ts';
import { onlyStaged } from '../../git/snapshot/only-staged.ts';
import { pathsOf } from '../../git/trees.ts';
import type { MergeResult } from '../../protocol/landing/methods.ts';
import { applyLandedCommit } from '../../worktree/merge/advance-head.ts';
import type { BuildOptions } from '../../worktree/merge/build.ts';
import type { CommittedWork } from '../../worktree/merge/commit-work.ts';
import type { Landed } from '../../worktree/merge/land.ts';
import { baseCommitsOf } from '../../worktree/merge/past-merges.ts';
import { otherBranches } from '../../worktree/remove/inspect.ts';
import { type RemovalOutcome, reasonToRefuse } from '../../worktree/remove/remove.ts';
import type { Repository } from '../../worktree/repository.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import type { Lock } from '../process/lock.ts';
import type { Log } from '../process/log.ts';
import type { Lifecycle } from '../sessions/lifecycle.ts';
import type { Sessions } from '../sessions/sessions.ts';

export const HOLDS_LARGE = 'it holds files that review left out';

/** A merge whose target has moved. It has no `landing` if the target already had it all. */
export interface Merged extends Partial<Landed> {
  name: string;
  order: BuildOptions;
  /** The submodules whose commits came along. */
  submodules: string[];
  /** Why the worktree is not even to be stopped, if it is not. */
  reasonToKeep?: string;
}

/** Removes a merged session, or says why it is kept. */
export class MergeCleanUp {
  constructor(
    private readonly sessions: Sessions,
    private readonly lock: Lock,
    private readonly lifecycle: Lifecycle,
    private readonly log: Log,
  ) {}

  /** The work has landed by now, so no failure here fails the merge, and no cancel stops it. */
  async run(cancellable: Repository, merged: Merged): Promise<MergeResult> {
    const repository = { ...cancellable, signal: undefined };
    const { name, order, landing, files = [], submodules, reasonToKeep } = merged;
    const { worktree, work, target } = order;
    const unmerged = await findUnmerged(repository, worktree, work);
    const outcome: RemovalOutcome = reasonToKeep
      ? { removed: false, reason: reasonToKeep }
      : await this.remove(repository, merged).catch((error) => this.lifecycle.keepAfterFailure(name, error));
    const result = {
      name,
      target: target.name,
      commit: landing?.after ?? null,
      files,
      ...(submodules.length > 0 && { submodules }),
    };
    const undo = landing?.id ?? null;
    if (outcome.removed)
      return { ...result, ...unmergedFields(unmerged, outcome.leftOut), kept: null, undo: outcome.undo ?? undo };
    const adopt = async (held: Repository): Promise<unknown> => {
      await held.locks.claim(worktree.id);
      return landing && applyLandedCommit(held, worktree, landing, work);
    };
    await this.lock.mutate(repository, adopt).catch((error) => this.log.error(`cleaning up ${name}`, error));
    return { ...result, ...unmergedFields(unmerged), kept: outcome.reason, undo };
  }

  private async remove(
    repository: Repository,
    { order: { worktree, work }, landing }: Merged,
  ): Promise<RemovalOutcome> {
    const { lifecycle } = this;
    const sessions = this.sessions.inWorktree(worktree.id);
    const refusal = sessions.some(({ isAlive }) => isAlive) && (await reasonToRefuse(repository, worktree));
    if (refusal) return { removed: false, reason: refusal };
    await Promise.all(sessions.map((session) => lifecycle.endProcesses(session)));
    return this.lock.mutate(repository, async (held) => {
      await held.locks.claim(worktree.id);
      if (!held.store.find(worktree.id)) return { removed: true, undo: null, note: null, leftOut: [] };
      if (!landing || held.store.landings.some(({ id }) => id === landing.id))
        return lifecycle.remove(held, worktree, { cause: 'merge', work, floor: landing && baseCommitsOf(landing) });
      for (const session of sessions) await lifecycle.stop(session);
      return { removed: false, reason: 'the merge has been undone' };
    });
  }
}

type Unmerged = Required<Pick<MergeResult, 'large' | 'onlyStaged' | 'branches'>>;

/** What a session holds that did not land with its work. It has landed by now, so this never fails. */
export async function findUnmerged({ git }: Repository, worktree: Worktree, work: CommittedWork): Promise<Unmerged> {
  const there = git.at(worktree.path);
  const [staged, branches] = await Promise.all([
    onlyStaged(
      there,
      work.included.edited.filter(({ unstaged }) => unstaged),
    ).catch(() => []),
    readReflog(there)
      .then((reflog) => otherBranches(git, worktree, { ...work, head: work.tip }, reflog))
      .catch(() => []),
  ]);
  return { large: pathsOf(work.leftOut), onlyStaged: pathsOf(staged), branches };
}

/** Those fields of a result. `trashed` is what went to the trash with the worktree. */
export function unmergedFields(
  { large, onlyStaged: staged, branches }: Unmerged,
  trashed: string[] = [],
): Pick<MergeResult, 'leftOut' | keyof Unmerged> {
  const named = Object.entries({ large, onlyStaged: staged, branches }).filter(([, names]) => names.length > 0);
  return { leftOut: [...large, ...staged, ...trashed], ...Object.fromEntries(named) };
}
