import type { Git } from '../../git/git.ts';
import type { Diff, Range } from '../../protocol/methods/review.ts';
import type { Repository } from '../repository.ts';
import type { Span } from '../review/comparison.ts';
import { readDiff } from '../review/diff.ts';
import { leftOutOfEither, treesBetween } from './compare.ts';
import type { Checkpoint } from './list.ts';
import { lastTurnIn, requirePoint, unknownPoint } from './points.ts';
import type { Timeline } from './timeline.ts';

/** Between two manifests, or from one until now. */
function between(
  { project }: Repository,
  timeline: Timeline,
  fromId: string,
  toId?: string,
  about: Span['about'] = {},
): Span {
  const { storage } = timeline;
  const read = async (git: Git): ReturnType<Span['read']> => {
    const [from, to] = await Promise.all([storage.load(fromId), toId ? storage.load(toId) : timeline.readNow(git)]);
    const [before, after] = await treesBetween(project, git, from, to);
    const base = from.git.head;
    const ownCommits =
      base === to.git.head ? [] : await git.lines(['rev-list', '--first-parent', to.git.head, `^${base}`, '--']);
    return {
      base,
      ownCommits,
      from: before,
      to: after,
      dirty: to.changes.length > 0,
      leftOut: leftOutOfEither(from, to),
    };
  };
  return { objects: storage.folder, about, read };
}

function spanOfCheckpoint(
  repository: Repository,
  timeline: Timeline,
  { from, manifest, turn, start }: Checkpoint,
): Span {
  const about: Span['about'] = turn === null ? {} : { turn: { number: turn, prompt: start?.prompt ?? null } };
  return between(repository, timeline, from, manifest, about);
}

/** Undefined for the changes since a review, until there has been one. */
export function spanOf(repository: Repository, timeline: Timeline, name: string, range: Range): Span | undefined {
  const { list } = timeline;
  const { turn, checkpoint } = range;
  if (range.sinceReview) {
    const reviewed = timeline.find(list.reviewed?.checkpoint);
    return reviewed && between(repository, timeline, reviewed.manifest, undefined, { reviewedAt: list.reviewed?.time });
  }
  const open = list.open.findLast((each) => turn === 'last' || each.turn === turn);
  const before = timeline.find(open?.before);
  if (open && before) {
    const about: Pick<Diff, 'turn'> = { turn: { number: open.turn, prompt: open.prompt } };
    return between(repository, timeline, before.manifest, undefined, about);
  }
  const found = turn === 'last' ? lastTurnIn(list) : requirePoint(list, name, { turn, checkpoint });
  if (!found) throw unknownPoint(name, 'has had no turn yet');
  return spanOfCheckpoint(repository, timeline, found);
}

/** Gives these checkpoints their line counts, if they lack them. */
export async function addCounts(repository: Repository, timeline: Timeline, checkpoints: Checkpoint[]): Promise<void> {
  const uncounted = checkpoints.filter(({ counts, from, manifest }) => !counts && from !== manifest);
  for (const checkpoint of uncounted) {
    const span = spanOfCheckpoint(repository, timeline, checkpoint);
    // One that can no longer be read is still listed.
    const diff = await readDiff(repository, timeline.worktree, { span, stat: true }).catch(() => undefined);
    checkpoint.counts = diff && { files: diff.files.length, added: diff.added, removed: diff.removed };
  }
  if (uncounted.length > 0) await timeline.update(() => {});
}
