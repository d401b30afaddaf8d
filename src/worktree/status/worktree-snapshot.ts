import type { Git } from '../../git/git.ts';
import { type History, type Provenance, readHistory } from '../../git/history/history.ts';
import { type Index, readIndex } from '../../git/index-file.ts';
import { type ReflogEntry, readReflog } from '../../git/refs.ts';
import { readAllChanges } from '../../git/snapshot/changes.ts';
import { type Snapshot, type SnapshotOptions, snapshot } from '../../git/snapshot/snapshot.ts';
import { type Target, targetNow, tipCommits } from '../../git/target.ts';
import { baseCommitsOf, pendingCommitsOf } from '../merge/past-merges.ts';
import type { Repository } from '../repository.ts';
import { broughtTo } from '../setup/links.ts';
import { adminDir, withIndexCopy } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';

/** A worktree's work, and the target that it is measured against. There is none if that branch is gone. */
export interface WorktreeSnapshot extends Snapshot {
  target?: Target;
}

/** With all that a removal or a fork must know of too: ignored files, hidden edits and the index. */
export interface ThoroughSnapshot extends WorktreeSnapshot {
  index: Index;
}

/** Each worktree's last, with all that it follows from. Most changes are edits, which leave it as it was. */
const histories = new WeakMap<Worktree, { basis: string; history: History }>();

/** A worktree's own target as it is now, or else the branch that is named. */
export async function targetOf(git: Git, worktree: Worktree, name = worktree.target): Promise<Target | undefined> {
  if (name === null) return undefined;
  const { targetRemote: remote, localWas } = worktree;
  return targetNow(git, name === worktree.target ? { name, remote, localWas } : { name });
}

export function provenanceOf({ store }: Repository, worktree: Worktree): Provenance {
  const { bases = [], inherited = [], collected, takes, landedAs, mergedThere = [] } = worktree;
  const copies: Provenance['copies'] = store.landings.flatMap(({ copied, after }) =>
    copied ? [{ ...copied, after }] : [],
  );
  copies.push(...mergedThere.map((merge) => ({ ...merge, first: merge.last, isFinal: true })));
  const given = collected ? [collected.tip] : [];
  return { bases: [...bases, ...inherited, ...given], takes, landedAs, copies, pushed: worktree.pushed?.head };
}

/** Counts all that a worktree started from or was synced with as its own, but for a parent's files. */
export function withoutBases(provenance: Provenance, { inherited = [] }: Worktree): Provenance {
  return { ...provenance, bases: inherited, takes: [] };
}

/** On the way into another branch, what its own target has stays behind, but for what this worktree landed there. */
async function basesFor({ git, store }: Repository, worktree: Worktree, target?: Target): Promise<string[]> {
  if (!target) return worktree.bases ? [] : [worktree.base];
  if (target.name === worktree.target) return [];
  const landing = store.landings.find((each) => each.worktree.id === worktree.id && each.target === worktree.target);
  return landing ? baseCommitsOf(landing) : tipCommits(git, worktree.target, worktree.targetRemote);
}

/** A worktree's own commits. `heads` are its HEAD, and any other commits whose changes its files hold. */
export async function historyOf(
  repository: Repository,
  worktree: Worktree,
  heads: string[],
  target?: Target,
  withBase = false,
): Promise<History> {
  const { git } = repository;
  const provenance = provenanceOf(repository, worktree);
  if (withBase) return readHistory(git, { heads, target, provenance: withoutBases(provenance, worktree) });
  provenance.bases.push(...(await basesFor(repository, worktree, target)));
  const basis = JSON.stringify([heads, target, provenance]);
  const known = histories.get(worktree);
  if (known?.basis === basis) return known.history;
  const reflog = (): Promise<ReflogEntry[]> =>
    readReflog(git.with({ GIT_DIR: adminDir(repository.project, worktree) }));
  const history = await readHistory(git, { heads, target, provenance, reflog });
  // A synthetic commit may not outlast the next `git gc`.
  if (history.bounds.length < 2) histories.set(worktree, { basis, history });
  return history;
}

export interface WorktreeSnapshotOptions extends Pick<SnapshotOptions, 'changes' | 'withLarge'> {
  /** In place of its own target as it is now. */
  target?: Promise<Target | undefined>;
  /** Takes in the commits that it started from, where the target lacks them. */
  withBase?: boolean;
}

/** A worktree's work, committed or not. */
export async function snapshotOf(
  repository: Repository,
  worktree: Worktree,
  options: WorktreeSnapshotOptions = {},
): Promise<WorktreeSnapshot> {
  const { project, git } = repository;
  const place = { project, git: git.at(worktree.path), admin: adminDir(project, worktree) };
  const target = options.target ?? targetOf(git, worktree);
  const ownCommits = async (heads: string[]): Promise<History> => {
    const pending = await pendingCommitsOf(repository, worktree, heads[0] ?? worktree.base);
    const tips = pending.map((each) => each.unadopted.tip);
    return historyOf(repository, worktree, [...heads, ...tips], await target, options.withBase);
  };
  const reading = broughtTo(worktree).then((brought) =>
    snapshot(place, { ...options, brought, historyOf: ownCommits, start: worktree.base }),
  );
  const [work, now] = await Promise.all([reading, target]);
  return { ...work, target: now };
}

export function thoroughSnapshotOf(repository: Repository, worktree: Worktree): Promise<ThoroughSnapshot> {
  return withIndexCopy(repository, worktree, async (git) => {
    const index = await readIndex(git);
    const changes = await readAllChanges(git, index);
    return { ...(await snapshotOf(repository, worktree, { changes, withLarge: true })), index };
  });
}
