import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { reportOf, SpinneyError } from '../base/errors.ts';
import { statIfPresent } from '../base/files.ts';
import type { Git } from '../git/git.ts';
import type { TargetTips } from '../git/refs.ts';
import { currentBranch, tipsOf } from '../git/refs.ts';
import { changedFiles } from '../git/trees.ts';
import type { CheckoutStatus } from '../protocol/model.ts';
import { lockOn, problemWith } from './admin.ts';
import { type Changes, readChanges, withoutBorrowed } from './changes.ts';
import { othersCommits } from './family/inherited.ts';
import { ChangeTracker } from './forecast/change-tracker.ts';
import { copiedInto, forkPointOf } from './merge/landed.ts';
import { isOpaque, type Worktree } from './records.ts';
import type { Repository } from './repository.ts';

/** Bounds on counting the lines of untracked files, which may be a whole dependency folder that no one ignored. */
const MAX_COUNTED_FILES = 500;
const MAX_COUNTED_BYTES = 1024 * 1024;
/** Naming the changed files saves git a second pass over the whole checkout, until there are too many to name. */
const MAX_NAMED_FILES = 200;

export const UNKNOWN_STATUS: CheckoutStatus = {
  branch: null,
  dirty: false,
  locked: false,
  ahead: 0,
  behind: 0,
  added: 0,
  removed: 0,
  problem: null,
};

const WITHOUT_GIT: CheckoutStatus = { ...UNKNOWN_STATUS, dirty: null };

interface Divergence {
  ahead: number;
  behind: number;
  /** Where the session's own work begins. */
  forkPoint: string;
  /** The files that its commits have changed since. */
  committed: string[];
  copied: string[];
}

/** Each worktree's last, with the commits that it holds for. Most changes are edits, which leave it as it was. */
export type Divergences = WeakMap<Worktree, { commits: string; divergence: Divergence }>;

/** What several readers may share, so that each asks git less. */
interface Shared {
  divergences?: Divergences;
  /** By target. Only for readers that are all read once, at the same moment. */
  tips?: Map<string | null, Promise<TargetTips>>;
}

/** What a reading found in a worktree, for whoever would otherwise have to ask git again. */
export interface Standing {
  head: string;
  forkPoint: string;
  /** The commit that a merge would build on. */
  targetTip?: string;
  /** Commits that the target has under other ids. */
  copied: string[];
  changes: Changes;
}

/**
 * Reads the status of one checkout: a worktree, or without one the main checkout. It takes no lock, so that an
 * agent's own git commands never fail because of it.
 */
export class StatusReader {
  /** As of the last reading. There is none for the main checkout, or where git could not tell. */
  standing?: Standing;
  private readonly tracker = new ChangeTracker();
  private tips?: TargetTips;
  private readonly divergences: Divergences;

  constructor(
    private readonly repository: Repository,
    private readonly worktree?: Worktree,
    private readonly shared: Shared = {},
  ) {
    this.divergences = shared.divergences ?? new WeakMap();
  }

  /**
   * Never fails: what went wrong is part of the status. `onlyFilesChanged` saves looking up the target again, and
   * `touched`, which must then name all of those files, saves looking at the others.
   */
  async read(onlyFilesChanged = false, touched?: string[]): Promise<CheckoutStatus> {
    const { repository, worktree } = this;
    if (!onlyFilesChanged) this.tips = undefined;
    try {
      if (!worktree) return await ofMainCheckout(repository);
      const changesIn = async (git: Git): Promise<Changes> =>
        withoutBorrowed(await this.tracker.read(git, onlyFilesChanged ? touched : undefined), worktree);
      return await this.ofWorktree(worktree, changesIn);
    } catch (error) {
      this.standing = undefined;
      if (worktree) this.divergences.delete(worktree);
      const problem = (error instanceof SpinneyError && error.details?.at(-1)) || reportOf(error).message;
      return { ...UNKNOWN_STATUS, branch: worktree?.branch ?? null, problem };
    }
  }

  /** For a worktree that git has only just checked out, whose files there is no need to read again. */
  readUntouched(worktree: Worktree): Promise<CheckoutStatus> {
    const { base: head, branch } = worktree;
    return this.ofWorktree(worktree, async () => ({ head, branch, edited: [], untracked: [], ignored: [] }));
  }

  private async ofWorktree(worktree: Worktree, changesIn: (git: Git) => Promise<Changes>): Promise<CheckoutStatus> {
    const { project } = this.repository;
    const problem = await problemWith(project, worktree);
    if (problem) {
      this.standing = undefined;
      return { ...UNKNOWN_STATUS, branch: worktree.branch, problem };
    }
    if (isOpaque(worktree)) return WITHOUT_GIT;
    const git = this.repository.git.at(worktree.path);
    const [changes, tips, lock] = await Promise.all([
      changesIn(git),
      this.tips ?? this.readTips(worktree),
      lockOn(project, worktree),
    ]);
    this.tips = tips;
    const head = changes.head ?? worktree.base;
    const { ahead, behind, forkPoint, committed, copied } = await this.divergence(
      git,
      worktree,
      head,
      await othersCommits(git, worktree, tips),
    );
    this.standing = { head, forkPoint, copied, targetTip: tips.local ?? tips.remote?.commit, changes };
    const dirty = isDirty(changes);
    const lines = await countLines(git, forkPoint, changes, committed);
    return { ...UNKNOWN_STATUS, branch: changes.branch, dirty, locked: lock !== undefined, ahead, behind, ...lines };
  }

  /** In the main checkout, so that one worktree's trouble is not shared too. */
  private readTips({ target }: Worktree): Promise<TargetTips> {
    const tips = this.shared.tips?.get(target) ?? tipsOf(this.repository.git, target);
    this.shared.tips?.set(target, tips);
    return tips;
  }

  /** `others` starts with the target's own tip. */
  private async divergence(git: Git, worktree: Worktree, head: string, others: string[]): Promise<Divergence> {
    const [tip = head] = others;
    const commits = [head, ...others, this.repository.ledger.landings.filter(({ copied }) => copied).length].join();
    const known = this.divergences.get(worktree);
    if (known?.commits === commits) return known.divergence;
    let divergence: Divergence = { ahead: 0, behind: 0, forkPoint: head, committed: [], copied: [] };
    if (head !== tip) {
      const copied = await copiedInto(this.repository, tip, head);
      const landed = [...others, ...copied];
      const [ahead, behind, forkPoint = head] = await Promise.all([
        git.run(['rev-list', '--count', head, '--not', ...landed, '--']),
        git.run(['rev-list', '--count', `${head}..${tip}`, '--']),
        forkPointOf(git, head, landed),
      ]);
      const committed = forkPoint === head ? [] : await changedFiles(git, forkPoint, head);
      divergence = { ahead: Number(ahead), behind: Number(behind), forkPoint, committed, copied };
    }
    this.divergences.set(worktree, { commits, divergence });
    return divergence;
  }
}

async function ofMainCheckout({ project, git }: Repository): Promise<CheckoutStatus> {
  if (!project.hasGit) return WITHOUT_GIT;
  if (project.bare) return { ...UNKNOWN_STATUS, branch: await currentBranch(git) };
  const changes = await readChanges(git);
  const { head, branch } = changes;
  return { ...UNKNOWN_STATUS, branch, dirty: isDirty(changes), ...(head ? await countLines(git, head, changes) : {}) };
}

export function isDirty({ edited, untracked }: Changes): boolean {
  return edited.length + untracked.length > 0;
}

async function countLines(
  git: Git,
  since: string,
  { edited, untracked }: Changes,
  committed: string[] = [],
): Promise<{ added: number; removed: number }> {
  let added = 0;
  let removed = 0;
  const paths = [...new Set([...committed, ...edited.map(({ path }) => path)])];
  // `git diff` would take the index lock to refresh it, even without optional locks.
  const diff = ['--literal-pathspecs', 'diff-index', '--numstat', '--find-renames', since, '--'];
  const rows = paths.length === 0 ? [] : await git.lines(paths.length > MAX_NAMED_FILES ? diff : [...diff, ...paths]);
  for (const row of rows) {
    const [plus, minus] = row.split('\t');
    added += Number(plus) || 0;
    removed += Number(minus) || 0;
  }
  for (const path of untracked.slice(0, MAX_COUNTED_FILES)) added += await linesIn(join(git.cwd, path)).catch(() => 0);
  return { added, removed };
}

async function linesIn(path: string): Promise<number> {
  const stats = await statIfPresent(path);
  if (!stats?.isFile() || stats.size === 0 || stats.size > MAX_COUNTED_BYTES) return 0;
  const bytes = await readFile(path);
  if (bytes.includes(0)) return 0;
  let lines = bytes.at(-1) === 0x0a ? 0 : 1;
  for (let at = bytes.indexOf(0x0a); at !== -1; at = bytes.indexOf(0x0a, at + 1)) lines++;
  return lines;
}
