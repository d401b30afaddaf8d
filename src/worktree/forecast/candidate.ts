import type { Git } from '../../git/git.ts';
import { uncommittedPaths } from '../../git/snapshot/snapshot.ts';
import { filesWithNewMarkers } from '../merge/preconditions.ts';
import type { WorktreeSnapshot } from '../status/worktree-snapshot.ts';
import type { Worktree } from '../store/records.ts';
import { ChangedPaths, emptiedFolders, pathsBetween } from './changed-paths.ts';
import { Memo } from './memo.ts';

/** A worktree that has work to land, and the paths that decide what it could conflict with. */
export interface Candidate {
  worktree: Worktree;
  snapshot: WorktreeSnapshot;
  /** The target's commit. */
  tip: string;
  /** Its own work. */
  own: ChangedPaths;
  /** That, and the commits of the target's remote branch that would land with it. */
  landing: ChangedPaths;
  /** What the target has changed meanwhile. */
  missed: ChangedPaths;
  /** The files that it committed with conflict markers, and has not edited since. */
  marked: string[];
}

interface Past {
  marked: string[];
  committed: string[];
  carried: string[];
  missed: ChangedPaths;
}

/** Works out one worktree's changed paths. An edit costs no git command here: only a commit or a deletion does. */
export class CandidateReader {
  private readonly past = new Memo<Past>();
  private readonly emptied = new Memo<string[]>();
  private last?: Candidate;

  async read(git: Git, worktree: Worktree, snapshot: WorktreeSnapshot, tip: string): Promise<Candidate> {
    if (this.last?.snapshot === snapshot) return this.last;
    const { head, history, included: changes } = snapshot;
    const deleted = changes.edited.filter((edit) => edit.deleted).map(({ path }) => path);
    const [{ committed, carried, missed, marked }, emptied] = await Promise.all([
      this.past.get('', [head, history.base, tip], () => readPast(git.at(worktree.path), snapshot, tip)),
      this.emptied.get('', [head, deleted], () => emptiedFolders(git, head, deleted)),
    ]);
    const uncommitted = uncommittedPaths(changes);
    const own = new ChangedPaths([...committed, ...uncommitted, ...emptied]);
    const stillMarked = marked.filter((path) => !uncommitted.includes(path));
    this.last = { worktree, snapshot, tip, own, landing: own.with(carried), missed, marked: stillMarked };
    return this.last;
  }
}

async function readPast(git: Git, { head, history }: WorktreeSnapshot, tip: string): Promise<Past> {
  const { base: forkPoint = head, strays } = history;
  const base =
    forkPoint === tip || strays.length > 0 ? forkPoint : ((await git.ask(['merge-base', head, tip])) ?? forkPoint);
  const [committed, carried, missed, marked] = await Promise.all([
    pathsBetween(git, forkPoint, head),
    pathsBetween(git, base, forkPoint),
    pathsBetween(git, base, tip),
    forkPoint === head ? [] : filesWithNewMarkers(git, forkPoint, head),
  ]);
  return { committed, carried, missed: new ChangedPaths(missed), marked };
}
