// Finds the lines of review threads in a worktree, which may have changed since it was pushed.

import type { ReviewThread, ShownThread } from '../../protocol/forge.ts';
import type { Repository } from '../../worktree/repository.ts';
import { withComparison } from '../../worktree/review/comparison.ts';
import { LineMap } from '../../worktree/review/line-map.ts';
import { targetOf } from '../../worktree/status/worktree-snapshot.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { plainLine } from './plain.ts';

type LocatedThread = { thread: ReviewThread } & Pick<ShownThread, 'code' | 'place'>;

/** `old` and `new` lead from the forge's diff to review's, on that side. `change` leads from the forge's old side to its new. */
type LineMaps = Partial<Record<ReviewThread['side'] | 'change', LineMap>>;

async function locate(thread: ReviewThread, maps: LineMaps): Promise<LocatedThread> {
  const { file, line } = thread;
  const side = line === null ? 'new' : thread.side;
  const [map, { change, new: ofHead }] = [maps[side], maps];
  if (file === null || !map || !ofHead) return { thread, code: null, place: null };
  // A renamed file goes by its new name on both sides.
  const from = { path: side === 'old' ? ((await change?.pathBefore(file)) ?? file) : file, line };
  const [code, place] = await Promise.all([map.textAt(from), map.follow(from)]);
  return {
    thread,
    code: code === undefined ? null : plainLine(code),
    place: place ? { path: await ofHead.pathAfter(file), line: place.line, side } : null,
  };
}

/** `headCommit` is the pull request's. Without it, or in a damaged worktree, the threads get no places. */
export async function locateThreads(
  repository: Repository,
  worktree: Worktree,
  headCommit: string,
  threads: ReviewThread[],
): Promise<LocatedThread[]> {
  const locateAll = async (maps: LineMaps): Promise<LocatedThread[]> => {
    const all: LocatedThread[] = [];
    for (const thread of threads) all.push(await locate(thread, maps));
    return all;
  };
  const head = threads.some(({ file }) => file !== null) && (await repository.git.commitOf(headCommit));
  if (!head) return locateAll({});
  return withComparison(repository, worktree, {}, async ({ git, from, to }) => {
    const target = await targetOf(git, worktree);
    const base = target && (await git.ask(['merge-base', head, target.remote?.commit ?? target.commit]));
    const ofBase = base && { old: new LineMap(git, base, from), change: new LineMap(git, base, head) };
    return locateAll({ new: new LineMap(git, head, to), ...ofBase });
  }).catch(() => locateAll({}));
}
