import { uniq } from 'es-toolkit';
import { reportOf, SpinneyError } from '../../base/errors.ts';
import { readSmallFile } from '../../git/blobs.ts';
import { countCommits } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import type { History } from '../../git/history/history.ts';
import { currentBranch } from '../../git/refs.ts';
import { type Changes, isDirty, readChanges } from '../../git/snapshot/changes.ts';
import { partsOf, type Target } from '../../git/target.ts';
import { changedFiles, pathsOf } from '../../git/trees.ts';
import type { CheckoutStatus } from '../../protocol/sessions.ts';
import type { Repository } from '../repository.ts';
import { lockOn, problemWith } from '../store/admin-folder.ts';
import { isNonGit, type Worktree } from '../store/records.ts';
import { ChangeTracker } from './change-tracker.ts';
import { snapshotOf, targetOf, type WorktreeSnapshot } from './worktree-snapshot.ts';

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
  behind: number;
  /** The files that its own commits have changed. */
  committed: string[];
}

/** Most changes are edits, which leave a worktree's history as it was. */
const divergences = new WeakMap<History, Divergence>();

/** For readers that are all read once, at the same moment, so that each asks git less. */
export type SharedTargets = Map<string, Promise<Target | undefined>>;

/**
 * Reads the status of one checkout: a worktree, or without one the main checkout. It takes no lock, so that an
 * agent's own git commands never fail because of it.
 */
export class StatusReader {
  /** As of the last reading. There is none for the main checkout, or where git could not tell. */
  snapshot?: WorktreeSnapshot;
  private readonly tracker = new ChangeTracker();
  private target?: Promise<Target | undefined>;

  constructor(
    private readonly repository: Repository,
    private readonly worktree?: Worktree,
    private readonly shared?: SharedTargets,
  ) {}

  /**
   * Never fails: what went wrong is part of the status. `onlyFilesChanged` saves looking up the target again, and
   * `touched`, which must then name all of those files, saves looking at the others.
   */
  async read(onlyFilesChanged = false, touched?: string[]): Promise<CheckoutStatus> {
    const { repository, worktree } = this;
    if (!onlyFilesChanged) this.target = undefined;
    try {
      if (!worktree) return await ofMainCheckout(repository);
      return await this.ofWorktree(worktree, (git) => this.tracker.read(git, onlyFilesChanged ? touched : undefined));
    } catch (error) {
      this.snapshot = undefined;
      this.target = undefined;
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
      this.snapshot = undefined;
      return { ...UNKNOWN_STATUS, branch: worktree.branch, problem };
    }
    if (isNonGit(worktree)) return WITHOUT_GIT;
    const git = this.repository.git.at(worktree.path);
    this.target ??= this.readTarget(worktree);
    const { target } = this;
    const [changes, lock] = await Promise.all([changesIn(git), lockOn(project, worktree), target]);
    const snapshot = await snapshotOf(this.repository, worktree, { changes, target });
    const { head, history, included } = snapshot;
    const { behind, committed } = divergences.get(history) ?? (await readDivergence(git, snapshot));
    this.snapshot = snapshot;
    const lines = await countLines(git, history.base ?? head, included, committed);
    const counts = { ahead: history.commits.length, behind, ...lines };
    return { branch: changes.branch, dirty: isDirty(snapshot.changes), locked: !!lock, ...counts, problem: null };
  }

  /** In the main checkout, so that one worktree's trouble is not shared too. */
  private readTarget(worktree: Worktree): Promise<Target | undefined> {
    const key = JSON.stringify([worktree.target, worktree.targetRemote, worktree.localWas]);
    const target = this.shared?.get(key) ?? targetOf(this.repository.git, worktree);
    this.shared?.set(key, target);
    return target;
  }
}

async function readDivergence(git: Git, { head, history, target }: WorktreeSnapshot): Promise<Divergence> {
  const { base = head } = history;
  const [behind, committed] = await Promise.all([
    target && target.now !== head ? countCommits(git, ...partsOf(target), '--not', head) : 0,
    base === head ? [] : changedFiles(git, base, head),
  ]);
  const divergence = { behind, committed };
  divergences.set(history, divergence);
  return divergence;
}

async function ofMainCheckout({ project, git }: Repository): Promise<CheckoutStatus> {
  if (!project.hasGit) return WITHOUT_GIT;
  if (project.bare) return { ...UNKNOWN_STATUS, branch: await currentBranch(git) };
  const changes = await readChanges(git);
  const { head, branch } = changes;
  return { ...UNKNOWN_STATUS, branch, dirty: isDirty(changes), ...(head ? await countLines(git, head, changes) : {}) };
}

async function countLines(
  git: Git,
  since: string,
  { edited, untracked }: Changes,
  committed: string[] = [],
): Promise<{ added: number; removed: number }> {
  let added = 0;
  let removed = 0;
  const paths = uniq([...committed, ...pathsOf(edited)]);
  // `git diff` would take the index lock to refresh it, even without optional locks.
  const diff = ['diff-index', '--numstat', '--find-renames', '-z', since];
  const fields = paths.length === 0 ? [] : await git.about(paths.length > MAX_NAMED_FILES ? [] : paths).fields(diff);
  const isWork = new Set(paths);
  for (let at = 0; at < fields.length; at++) {
    const [, plus, minus, named] = /^(\S+)\t(\S+)\t(.*)/s.exec(fields[at] ?? '') ?? [];
    // A renamed file's two paths follow its counts.
    if (!named) at += 2;
    if (!isWork.has(named || (fields[at] ?? ''))) continue;
    added += Number(plus) || 0;
    removed += Number(minus) || 0;
  }
  for (const path of untracked.slice(0, MAX_COUNTED_FILES)) added += await linesIn(git.cwd, path).catch(() => 0);
  return { added, removed };
}

async function linesIn(checkout: string, path: string): Promise<number> {
  const bytes = await readSmallFile(checkout, path, MAX_COUNTED_BYTES);
  if (!bytes?.length || bytes.includes(0)) return 0;
  let lines = bytes.at(-1) === 0x0a ? 0 : 1;
  for (let at = bytes.indexOf(0x0a); at !== -1; at = bytes.indexOf(0x0a, at + 1)) lines++;
  return lines;
}
