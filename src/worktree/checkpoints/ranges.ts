import { mapAsync } from 'es-toolkit';
import type { Git } from '../../git/git.ts';
import { type Difference, diffTrees, pathsOf } from '../../git/trees.ts';
import type { Range } from '../../protocol/methods/review.ts';
import type { Repository } from '../repository.ts';
import type { Span } from '../review/comparison.ts';
import { readDiff } from '../review/diff.ts';
import { historyOf, targetOf } from '../status/worktree-snapshot.ts';
import type { Worktree } from '../store/records.ts';
import { differencesBetween, treesOf, withoutOthers } from './compare.ts';
import type { Checkpoint } from './list.ts';
import { byPath, hasSameContent, leftOutOf, type Manifest, type SavedFile } from './manifest.ts';
import { lastTurnIn, requirePoint, unknownPoint } from './points.ts';
import type { Timeline } from './timeline.ts';

const COUNTED_AT_ONCE = 4;

/** What a sync has brought from the target between two of a worktree's commits. */
async function syncedBetween(
  repository: Repository,
  worktree: Worktree,
  heads: string[],
  since: string,
): Promise<Difference[]> {
  const { git, store } = repository;
  // Then the target's changes include its own.
  if (store.landings.some((each) => each.worktree.id === worktree.id && each.time > since)) return [];
  const target = await targetOf(git, worktree);
  const baseOf = async (head: string): Promise<string | undefined> =>
    (await historyOf(repository, worktree, [head], target)).base;
  // Git may have collected the earlier one.
  const [from, to] = await Promise.all(heads.map(baseOf)).catch(() => []);
  return from && to && from !== to && (await git.isAncestor(from, to)) ? diffTrees(git, from, to) : [];
}

/** Between two manifests, or without the second from the first until now. */
function between(
  repository: Repository,
  timeline: Timeline,
  [fromId, toId]: [string, string?],
  about: Span['about'],
): Span {
  const { project } = repository;
  const { storage, worktree } = timeline;
  const read = async (git: Git): ReturnType<Span['read']> => {
    const [from, to] = await Promise.all([storage.load(fromId), toId ? storage.load(toId) : timeline.readNow(git)]);
    const [base, head] = [from.git.head, to.git.head];
    const { reviewedAt } = about;
    const synced =
      reviewedAt && base !== head ? await syncedBetween(repository, worktree, [base, head], reviewedAt) : [];
    const differences = await withoutOthers(project, git, await differencesBetween(git, from, to), synced);
    const [before, after] = await treesOf(project, git, differences);
    const ownCommits = base === head ? [] : await git.lines(['rev-list', '--first-parent', head, `^${base}`, '--']);
    const leftOut = leftOutOf(from, to);
    return { base, ownCommits, from: before, to: after, dirty: to.changes.length > 0, leftOut };
  };
  return { objects: storage.folder, about, read };
}

function spanOfCheckpoint(repository: Repository, timeline: Timeline, checkpoint: Checkpoint): Span {
  const { from, manifest, turn, start } = checkpoint;
  const about = turn === null ? {} : { turn: { number: turn, prompt: start?.prompt ?? null } };
  return between(repository, timeline, [from, manifest], about);
}

/** Undefined for the changes since a review, until there has been one. */
export function spanOf(repository: Repository, timeline: Timeline, name: string, range: Range): Span | undefined {
  const { list } = timeline;
  const { turn, checkpoint } = range;
  if (range.sinceReview) {
    const reviewed = timeline.find(list.reviewed?.checkpoint);
    return reviewed && between(repository, timeline, [reviewed.manifest], { reviewedAt: list.reviewed?.time });
  }
  const open = list.open.findLast((each) => turn === 'last' || each.turn === turn);
  const before = timeline.find(open?.before);
  if (open && before)
    return between(repository, timeline, [before.manifest], { turn: { number: open.turn, prompt: open.prompt } });
  const found = turn === 'last' ? lastTurnIn(list) : requirePoint(list, name, { turn, checkpoint });
  if (!found) throw unknownPoint(name, 'has had no turn yet');
  return spanOfCheckpoint(repository, timeline, found);
}

/** How many files that no review shows differ between two manifests: ignored ones, and those in submodules. */
function countOthers(from: Manifest, to: Manifest): number {
  const [was, is] = [byPath(from.files), byPath(to.files)];
  const shown = new Set(pathsOf([...from.changes, ...to.changes]));
  const isWork = (file?: SavedFile): boolean =>
    !!file && file.kind !== 'folder' && !file.isBorrowed && !file.isConverted;
  return [...new Set([...was.keys(), ...is.keys()])]
    .filter((path) => !shown.has(path) && (isWork(was.get(path)) || isWork(is.get(path))))
    .filter((path) => !hasSameContent(was.get(path), is.get(path))).length;
}

async function countsOf(
  repository: Repository,
  timeline: Timeline,
  checkpoint: Checkpoint,
): Promise<Checkpoint['counts']> {
  const { worktree, storage } = timeline;
  const span = spanOfCheckpoint(repository, timeline, checkpoint);
  const { files, added, removed } = await readDiff(repository, worktree, { span, stat: true });
  const others = countOthers(await storage.load(checkpoint.from), await storage.load(checkpoint.manifest));
  return { files: files.length, added, removed, others };
}

/** Gives these checkpoints their line counts, if they lack them. */
export async function addCounts(repository: Repository, timeline: Timeline, checkpoints: Checkpoint[]): Promise<void> {
  const uncounted = checkpoints.filter(({ counts, from, manifest }) => !counts && from !== manifest);
  if (uncounted.length === 0) return;
  // One that can no longer be read is still listed.
  const count = (checkpoint: Checkpoint): Promise<Checkpoint['counts']> =>
    countsOf(repository, timeline, checkpoint).catch(() => undefined);
  const counts = await mapAsync(uncounted, count, { concurrency: COUNTED_AT_ONCE });
  await timeline.update(() => {
    for (const [at, checkpoint] of uncounted.entries()) checkpoint.counts = counts[at];
  });
}
