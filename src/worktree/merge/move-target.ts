import { SpinneyError } from '../../base/errors.ts';
import { exists } from '../../base/files.ts';
import { nonEmptyLines, plural } from '../../base/text.ts';
import type { Git, GitResult } from '../../git/git.ts';
import { branchRef, listCheckouts } from '../../git/refs.ts';
import { changedFiles } from '../../git/trees.ts';
import { foreignAdminOf, unfinishedIn } from '../admin.ts';
import { readChanges } from '../changes.ts';
import type { Repository } from '../repository.ts';
import { forgetMove, type MoveRecord, recordedMove, recordMove } from './move-record.ts';
import { prepareTakeBack, takeBack } from './take-back.ts';

/** Each of these overrides a default or a setting that would overwrite a file, use the stash, or not move at all. */
export const CAREFUL_MERGE = ['--no-overwrite-ignore', '--no-autostash', '--no-squash', '--quiet'];
/** Like a fast-forward, it keeps unrelated edits and refuses to overwrite any. A reset would take ignored files. */
const CAREFUL_SWITCH = ['--no-overwrite-ignore', '--no-recurse-submodules', '--no-track', '--quiet'];
/** Unlike update-ref, a fetch from ourselves refuses a branch that some worktree is rebasing. */
const PLAIN_FETCH = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--no-auto-gc'];

type Course = Pick<MoveRecord, 'target' | 'expected' | 'commit' | 'isBack'>;

interface Move extends Course {
  /** What the user asked for. */
  verb: 'merge' | 'undo';
  /** The git commands for a target that is checked out, and for one that is not. */
  inCheckout: string[];
  elsewhere: string[];
}

/**
 * Moves a branch forward to `commit` in one step, along with the files where it is checked out. Changes nothing if
 * any of the user's files is in the way. Returns false if the branch has moved away from `expected` meanwhile.
 */
export function moveTarget(
  repository: Repository,
  target: string,
  expected: string | undefined,
  commit: string,
  verb: Move['verb'] = 'merge',
): Promise<boolean> {
  return move(repository, {
    target,
    expected,
    commit,
    verb,
    inCheckout: ['merge', '--ff-only', ...CAREFUL_MERGE, commit],
    elsewhere: ['fetch', ...PLAIN_FETCH, '--no-prune', '.', `${commit}:${branchRef(target)}`],
    isBack: false,
  });
}

/** The same, back to an earlier commit. */
export function moveTargetBack(
  repository: Repository,
  target: string,
  expected: string,
  commit: string,
): Promise<boolean> {
  return move(repository, {
    target,
    expected,
    commit,
    verb: 'undo',
    inCheckout: ['switch', ...CAREFUL_SWITCH, `--force-create=${target}`, commit],
    elsewhere: ['fetch', ...PLAIN_FETCH, '--no-prune', '.', `+${commit}:${branchRef(target)}`],
    isBack: true,
  });
}

async function hasArrived(git: Git, { expected, commit, isBack }: Course, now: string | undefined): Promise<boolean> {
  if (!now || now === commit) return now === commit;
  return isBack && expected ? !(await git.isAncestor(expected, now)) : git.isAncestor(commit, now);
}

/** Neither command that moves back compares before it swaps, so a commit made in that instant is put back. */
async function putBackOvertaken(
  repository: Repository,
  { target, expected, commit, isBack }: Course,
): Promise<boolean> {
  const { git } = repository;
  if (!isBack || !expected) return false;
  const [, left] = await git.lines(['rev-list', '--walk-reflogs', '--max-count=2', branchRef(target), '--']);
  if (!left || left === expected || !(await git.isAncestor(expected, left))) return false;
  await moveTarget(repository, target, commit, left, 'undo');
  return true;
}

/** Leaves a checkout as it was before a move that was cut off, unless git got as far as moving the branch. */
export async function settleCutOffMove(repository: Repository): Promise<void> {
  const { project, git } = repository;
  const record = await recordedMove(project);
  if (!record) return;
  const { target, commit, files } = record;
  const [now, survives] = await Promise.all([git.commitOf(branchRef(target)), git.commitOf(commit)]);
  const checkout = await checkoutOf(git, target);
  if (survives && (await hasArrived(git, record, now))) {
    await putBackOvertaken(repository, record);
  } else if (survives && checkout && (await exists(checkout)) && !(await foreignAdminOf(project, checkout))) {
    const there = git.at(checkout);
    // What a merge or a rebase of the user's has written since would look like ours.
    const isBusy = await unfinishedIn(await there.run(['rev-parse', '--absolute-git-dir']));
    const stillChanged = isBusy ? [] : await takeBack(project, there, commit, files);
    if (stillChanged.length > 0) throw damaged(target, 'merge', checkout, stillChanged);
  }
  await forgetMove(project);
}

function damaged(target: string, verb: Move['verb'], checkout: string, files: string[], stderr = ''): SpinneyError {
  return new SpinneyError(
    'target-damaged',
    `git failed while updating ${checkout}, and ${plural(files.length, 'file')} there could not be put back. ${target} has not moved.`,
    `Put right what git reports, run "git restore" on those files, which held no edits of yours, and ${verb} again.`,
    [...files, ...nonEmptyLines(stderr)],
  );
}

async function checkoutOf(git: Git, target: string): Promise<string | undefined> {
  return (await listCheckouts(git)).find(({ branch }) => branch === target)?.path;
}

/** Finds the usual reason for a move to be refused, so that it need not come after a long check. The move decides. */
export async function requireNoEditsInTheWay(
  { git }: Repository,
  target: string,
  from: string,
  to: string,
): Promise<void> {
  const checkout = await checkoutOf(git, target);
  if (!checkout || !(await exists(checkout))) return;
  const [{ edited, untracked }, changing] = await Promise.all([
    readChanges(git.at(checkout)),
    changedFiles(git, from, to),
  ]);
  const edits = edited.filter(({ unstaged, deleted, submodule }) => unstaged && !deleted && !submodule);
  const usersOwn = new Set([...edits.map(({ path }) => path), ...untracked]);
  const inTheWay = changing.filter((path) => usersOwn.has(path));
  if (inTheWay.length > 0) throw wouldOverwrite('merge', checkout, inTheWay);
}

function wouldOverwrite(verb: Move['verb'], checkout: string, files: string[]): SpinneyError {
  return new SpinneyError(
    'target-blocked',
    `The ${verb} would overwrite ${plural(files.length, 'file')} of yours in ${checkout}, so nothing was changed.`,
    `Commit them or move them aside, then ${verb} again.`,
    files,
  );
}

async function requireUsable({ project }: Repository, { target, verb }: Move, checkout: string): Promise<void> {
  if (!(await exists(checkout))) {
    throw new SpinneyError(
      'target-blocked',
      `${target} is checked out in ${checkout}, which is missing.`,
      `Bring that folder back, or drop it with "git worktree remove", then ${verb} again.`,
    );
  }
  if (await foreignAdminOf(project, checkout)) {
    throw new SpinneyError(
      'target-blocked',
      `${target} is checked out in ${checkout}, which belongs to another repository, so nothing was changed.`,
      `If this is a copy of that one, ${verb} there.`,
    );
  }
}

async function move(repository: Repository, order: Move): Promise<boolean> {
  const { project, git } = repository;
  const { target, expected, commit, isBack, verb } = order;
  const ref = branchRef(target);
  const checkout = await checkoutOf(git, target);
  if (checkout) await requireUsable(repository, order, checkout);
  const files = checkout ? await prepareTakeBack(git.at(checkout), commit) : [];
  await recordMove(project, { target, expected, commit, isBack, files });
  try {
    if ((await git.commitOf(ref)) !== expected) return false;
    const result = checkout
      ? await git.at(checkout).attempt(order.inCheckout, { runsHooks: true })
      : await git.attempt(order.elsewhere, { runsHooks: true });

    // The branch, not the exit code, says what happened: a hook may fail or commit after the move.
    const now = await git.commitOf(ref);
    if (await hasArrived(git, order, now)) return !(await putBackOvertaken(repository, order));
    const stillChanged = checkout ? await takeBack(project, git.at(checkout), commit, files) : [];
    if (checkout && stillChanged.length > 0) throw damaged(target, verb, checkout, stillChanged, result.stderr);
    if (now !== expected) return false;
    throw refusal(order, checkout, result);
  } finally {
    await forgetMove(project);
  }
}

function refusal({ target, verb }: Move, checkout: string | undefined, { stderr }: GitResult): SpinneyError {
  const said = nonEmptyLines(stderr);
  // In any language, git indents the files that are in its way with a tab.
  const files = said.filter((line) => line.startsWith('\t')).map((line) => line.slice(1));
  return checkout && files.length > 0
    ? wouldOverwrite(verb, checkout, files)
    : new SpinneyError(
        'target-blocked',
        `git would not move ${target}, so nothing was changed.`,
        `Put right what git reports, then ${verb} again.`,
        said,
      );
}
