import { Slots } from '../../base/slots.ts';
import type { MergedTree } from '../../git/trees.ts';
import { asIfMerged } from '../merge/landed.ts';
import type { Repository } from '../repository.ts';
import { SideStore } from '../review/side-store.ts';
import { bulkIn, nestedRepositories, snapshotCommit, trialCommit } from '../review/snapshot.ts';
import { isDirty } from '../status.ts';
import { BatchMerger } from './batch-merger.ts';
import type { Candidate } from './candidate.ts';
import { pathsBetween } from './footprint.ts';
import { Memo } from './memo.ts';
import { serves, type Version, versionOf } from './version.ts';

/** After this many snapshots and merges, the store is worth emptying. */
const MAX_WRITES = 1000;
/** Few, so that the agents keep their cores. */
const JOBS_AT_ONCE = 2;

/** One side of a merge, and the version of its files that the result depends on. */
export interface Side extends Candidate {
  version: Version;
}

export interface TargetVerdict {
  conflicts: string[];
  /** The paths that it would change in the target, which may have renamed them since. */
  changes: string[];
}

/** Real merges of snapshots, in a store of their own. */
export class Trials {
  private readonly snapshots = new Map<string, { version: Version; commit: Promise<string> }>();
  private readonly landings = new Memo<{ commit: string; conflicts: string[] }>();
  private readonly slots = new Slots(JOBS_AT_ONCE);
  private readonly merger: BatchMerger;
  private writes = 0;

  private constructor(
    private readonly store: SideStore,
    private readonly aside: Repository,
  ) {
    this.merger = new BatchMerger(aside.git);
  }

  static async start(repository: Repository): Promise<Trials> {
    const store = await SideStore.create(repository.project);
    return new Trials(store, store.behind(repository));
  }

  get isFull(): boolean {
    return this.writes > MAX_WRITES;
  }

  end(): Promise<void> {
    return this.store.remove();
  }

  async againstTarget(candidate: Side): Promise<TargetVerdict> {
    const { commit, conflicts } = await this.land(candidate);
    return { conflicts, changes: await this.inSlot(() => pathsBetween(this.aside.git, candidate.tip, commit)) };
  }

  /** The files in conflict when `second` lands after `first`. */
  async inTurn(first: Side, second: Side): Promise<string[]> {
    const [{ commit }, snapshot] = await Promise.all([this.land(first), this.snapshot(second)]);
    return (await this.merge(await this.withCopies(commit, second), snapshot)).conflicts;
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
    const parents = [...new Set([ours, child.standing.forkPoint])];
    return (await this.merge(await this.commit(`${ours}^{tree}`, parents), theirs)).conflicts;
  }

  /** An older one is used while it is right about the files that matter: agents mostly edit others. */
  private async snapshot(side: Side): Promise<string> {
    const { worktree, standing } = side;
    const { head, changes } = standing;
    if (!isDirty(changes) && worktree.links.length + Object.keys(worktree.copies).length === 0) return head;
    const version = await versionOf(side);
    const known = this.snapshots.get(worktree.id);
    if (known && serves(known.version, side.version, side)) return known.commit;
    this.writes++;
    const commit = this.inSlot(async () => {
      const bulk = await bulkIn(this.aside.git.at(worktree.path), changes);
      return snapshotCommit(this.aside, worktree, changes, [...nestedRepositories(changes), ...bulk]);
    });
    this.snapshots.set(worktree.id, { version, commit });
    return commit;
  }

  /** What the target would become. */
  private async land(candidate: Side): Promise<{ commit: string; conflicts: string[] }> {
    const { worktree, standing, tip } = candidate;
    const snapshot = await this.snapshot(candidate);
    if (standing.forkPoint === tip) return { commit: snapshot, conflicts: [] };
    return this.landings.get(worktree.id, [tip, snapshot, standing.copied], async () => {
      const { tree, conflicts } = await this.merge(await this.withCopies(tip, candidate), snapshot);
      return { commit: await this.commit(tree, [tip, snapshot]), conflicts };
    });
  }

  private async withCopies(commit: string, { standing: { copied } }: Side): Promise<string> {
    return copied.length === 0 ? commit : this.inSlot(() => asIfMerged(this.aside.git, commit, copied));
  }

  private commit(tree: string, parents: string[]): Promise<string> {
    return this.inSlot(() => trialCommit(this.aside.git, tree, parents));
  }

  private inSlot<T>(job: () => Promise<T>): Promise<T> {
    return this.slots.run(new AbortController().signal, job);
  }

  private async merge(ours: string, theirs: string): Promise<Required<MergedTree>> {
    this.writes++;
    const { tree, conflicts = [] } = await this.merger.merge(ours, theirs);
    // Git moves a file that is in a folder's way to "name~commit".
    return { tree, conflicts: [...new Set(conflicts.map((path) => path.replace(/~[0-9a-f]{40,}$/, '')))] };
  }
}
