import { setImmediate as nextTurn } from 'node:timers/promises';
import { sumBy } from 'es-toolkit';
import { Queue } from '../../base/queue.ts';
import { syntheticCommit } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import { isDirty } from '../../git/snapshot/changes.ts';
import { type MergedTree, mergeTrees, mergeTreesAtOnce, plainPaths } from '../../git/trees.ts';
import type { Repository } from '../repository.ts';
import { planResolution } from '../resolve/plan.ts';
import { writeTexts } from '../resolve/resolve.ts';
import type { TemporaryStore } from '../review/temporary-store.ts';
import { bytesOf, type Candidate, type FileVersions, pathsBetween, serves, versionOf } from './candidate.ts';
import { Memo } from './memo.ts';

/** Beyond this the store is emptied. */
const MAX_STORE_KILOBYTES = 32 * 1024;
/** Measuring it costs as much as a trial merge, so that waits until it may have grown by this much. */
const MEASURE_EVERY_BYTES = 2 ** 20;
/** A guess at the trees and merged files that a snapshot or a merge writes. */
const OVERHEAD_BYTES = 32 * 1024;
/** Few, so that the agents keep their cores. */
const JOBS_AT_ONCE = 2;

/** One side of a merge, and the version of its files that the result depends on. */
export interface Side extends Candidate {
  version: FileVersions;
}

export interface TargetVerdict {
  conflicts: string[];
  /** The paths that it would change in the target, which may have renamed them since. */
  changes: string[];
}

interface Trial {
  /** Those that need someone. */
  conflicts: string[];
  /** Few callers need the tree, and one with resolved files takes more commands to write. */
  writeTree(): Promise<string>;
}

interface Batch {
  pairs: [ours: string, theirs: string][];
  results: Promise<MergedTree[] | undefined>;
}

/** Real merges of snapshots, in a store of their own. */
export class TrialMerges {
  private readonly snapshots = new Map<string, { version: FileVersions; parents: string; commit: Promise<string> }>();
  private readonly landings = new Memo<{ commit: string; conflicts: string[] }>();
  private readonly jobs = new Queue(JOBS_AT_ONCE);
  private readonly git: Git;
  private readonly repository: Repository;
  private readonly merges = new Queue();
  private openBatch?: Batch;
  private unmeasuredBytes = 0;

  constructor(
    repository: Repository,
    private readonly store: TemporaryStore,
  ) {
    this.git = store.git;
    this.repository = { ...repository, git: store.git };
  }

  async isFull(): Promise<boolean> {
    if (this.unmeasuredBytes < MEASURE_EVERY_BYTES) return false;
    this.unmeasuredBytes = 0;
    const sizes = (await this.git.run(['count-objects', '-v'])).matchAll(/^size(?:-pack)?: (\d+)/gm);
    return sumBy([...sizes], ([, kilobytes]) => Number(kilobytes)) > MAX_STORE_KILOBYTES;
  }

  end(): Promise<void> {
    return this.store.remove();
  }

  async againstTarget(candidate: Side): Promise<TargetVerdict> {
    const { commit, conflicts } = await this.land(candidate);
    return { conflicts, changes: await this.jobs.run(() => pathsBetween(this.git, candidate.tip, commit)) };
  }

  /** The files in conflict when `second` lands after `first`. */
  async inTurn(first: Side, second: Side): Promise<string[]> {
    const [{ commit }, snapshot] = await Promise.all([this.land(first), this.snapshot(second)]);
    return (await this.merge(await this.withStrays(commit, second), snapshot)).conflicts;
  }

  /** For two that cannot both land as they are. A conflict with the target's commits in one is not the pair's. */
  async directly(one: Side, other: Side): Promise<string[]> {
    const { conflicts } = await this.merge(...(await Promise.all([this.snapshot(one), this.snapshot(other)])));
    return conflicts.filter((path) => one.own.touches(path) && other.own.touches(path));
  }

  /** The files in conflict when only what `child` added to its inheritance is merged into other work, or a commit. */
  async ownWorkInto(child: Side, other: Side | string): Promise<string[]> {
    const [theirs, ours] = await Promise.all([
      this.snapshot(child),
      typeof other === 'string' ? other : this.snapshot(other),
    ]);
    return (await this.merge(await this.commit(ours, [ours, baseOf(child)]), theirs)).conflicts;
  }

  /** An older one is used while it is right about the files that matter: agents mostly edit others. */
  private async snapshot(side: Side): Promise<string> {
    const { worktree, snapshot } = side;
    const { head, history, included } = snapshot;
    const parents = [...history.heads, ...(history.bounds.length > 1 ? [baseOf(side)] : [])];
    const isPlain = parents.length === 1 && worktree.links.length + Object.keys(worktree.copies).length === 0;
    if (isPlain && !isDirty(included)) return head;
    const version = await versionOf(side);
    const known = this.snapshots.get(worktree.id);
    if (known?.parents === parents.join() && serves(known.version, side.version, side)) return known.commit;
    this.unmeasuredBytes += OVERHEAD_BYTES + bytesOf(version);
    const commit = this.jobs.run(async () => syntheticCommit(this.git, await snapshot.write(this.git), parents));
    this.snapshots.set(worktree.id, { version, parents: parents.join(), commit });
    return commit;
  }

  /** What the target would become. */
  private async land(candidate: Side): Promise<{ commit: string; conflicts: string[] }> {
    const { worktree, tip } = candidate;
    const snapshot = await this.snapshot(candidate);
    if (baseOf(candidate) === tip) return { commit: snapshot, conflicts: [] };
    return this.landings.get(worktree.id, [tip, snapshot, baseOf(candidate)], async () => {
      const { writeTree, conflicts } = await this.merge(await this.withStrays(tip, candidate), snapshot);
      return { commit: await this.commit(await writeTree(), [tip, snapshot]), conflicts };
    });
  }

  /** Stands for a commit as if it had all that the session has and does not land. */
  private async withStrays(commit: string, side: Side): Promise<string> {
    return side.snapshot.history.strays.length === 0 ? commit : this.commit(commit, [commit, baseOf(side)]);
  }

  private commit(tree: string, parents: string[]): Promise<string> {
    return this.jobs.run(() => syntheticCommit(this.git, tree, parents));
  }

  /**
   * Runs one git at a time, and gives it all the merges that are waiting. One edit can call for a merge with every other
   * session, and starting git costs more than a merge does.
   */
  private async merge(ours: string, theirs: string): Promise<Trial> {
    this.unmeasuredBytes += OVERHEAD_BYTES;
    this.openBatch ??= this.startBatch();
    const { pairs, results } = this.openBatch;
    const index = pairs.push([ours, theirs]) - 1;
    // Alone, a merge works with git 2.38 too, and its failure is blamed on no other.
    const merged = (await results)?.[index] ?? (await this.merges.run(() => mergeTrees(this.git, ours, theirs)));
    const plan = await this.jobs.run(() => planResolution(this.repository, merged));
    const writeTree = (): Promise<string> => this.jobs.run(() => writeTexts(this.repository, merged.tree, plan));
    return { conflicts: plainPaths(plan.left), writeTree };
  }

  private startBatch(): Batch {
    const pairs: Batch['pairs'] = [];
    const results = this.merges.run(async () => {
      await nextTurn();
      this.openBatch = undefined;
      return pairs.length > 1 ? mergeTreesAtOnce(this.git, pairs) : undefined;
    });
    return { pairs, results };
  }
}

function baseOf({ snapshot: { head, history } }: Side): string {
  return history.base ?? head;
}
