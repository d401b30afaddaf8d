import { SpinneyError } from '../base/errors.ts';
import { exists } from '../base/files.ts';
import { nonEmptyLines, plural } from '../base/text.ts';
import type { GitResult } from './git.ts';
import { branchRef, listCheckouts } from './refs.ts';
import type { Repository } from './repository.ts';
import { prepareTakeBack } from './take-back.ts';

/** Each of these overrides a default or a setting that would overwrite a file, use the stash, or not move at all. */
const CAREFUL_FAST_FORWARD = ['--ff-only', '--no-overwrite-ignore', '--no-autostash', '--no-squash', '--quiet'];
/** Unlike update-ref, a fetch from ourselves refuses a branch that some worktree is rebasing. */
const PLAIN_FETCH = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--no-auto-gc'];

/**
 * Moves a branch forward to `commit` in one step, along with the files where it is checked out. Changes nothing if
 * any of the user's files is in the way. Returns false if the branch has moved away from `expected` meanwhile.
 */
export async function moveTarget(
  { project, git }: Repository,
  target: string,
  expected: string | undefined,
  commit: string,
): Promise<boolean> {
  const ref = branchRef(target);
  const checkout = (await listCheckouts(git)).find(({ branch }) => branch === target)?.path;
  if (checkout && !(await exists(checkout))) {
    throw new SpinneyError(
      'target-blocked',
      `${target} is checked out in ${checkout}, which is missing.`,
      'Bring that folder back, or drop it with "git worktree remove", then merge again.',
    );
  }
  const takeBack = checkout ? await prepareTakeBack(project, git.at(checkout), commit) : undefined;
  if ((await git.commitOf(ref)) !== expected) return false;
  const result = checkout
    ? await git.at(checkout).attempt(['merge', ...CAREFUL_FAST_FORWARD, commit], { runsHooks: true })
    : await git.attempt(['fetch', ...PLAIN_FETCH, '--no-prune', '.', `${commit}:${ref}`], { runsHooks: true });

  // The branch, not the exit code, says what happened: a hook may fail or commit after the move.
  const now = await git.commitOf(ref);
  if (now && (now === commit || (await git.isAncestor(commit, now)))) return true;
  const stillChanged = (await takeBack?.()) ?? [];
  if (stillChanged.length > 0) {
    throw new SpinneyError(
      'target-damaged',
      `git failed while updating ${checkout}, and ${plural(stillChanged.length, 'file')} there could not be put back. ${target} has not moved.`,
      'Put right what git reports, run "git restore" on those files, which held no edits of yours, and merge again.',
      [...stillChanged, ...nonEmptyLines(result.stderr)],
    );
  }
  if (now !== expected) return false;
  throw refusal(target, checkout, result);
}

function refusal(target: string, checkout: string | undefined, { stderr }: GitResult): SpinneyError {
  const said = nonEmptyLines(stderr);
  // In any language, git indents the files that are in its way with a tab.
  const files = said.filter((line) => line.startsWith('\t')).map((line) => line.slice(1));
  return checkout && files.length > 0
    ? new SpinneyError(
        'target-blocked',
        `The merge would overwrite ${plural(files.length, 'file')} of yours in ${checkout}, so nothing was changed.`,
        'Commit them or move them aside, then merge again.',
        files,
      )
    : new SpinneyError(
        'target-blocked',
        `git would not move ${target}, so nothing was changed.`,
        'Put right what git reports, then merge again.',
        said,
      );
}
