import { dirname, join } from 'node:path';
import { SpinneyError } from '../../base/errors.ts';
import { exists, isWithin, statIfPresent, withoutSlash } from '../../base/files.ts';
import { nonEmptyLines, plural } from '../../base/text.ts';
import { SIGNING_HINT, writeCommit } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import { changedFiles, mergeTrees, treeOf } from '../../git/trees.ts';
import { adminDir, amend } from '../admin.ts';
import { readChanges, withoutBorrowed } from '../changes.ts';
import { gitWithHooks } from '../environment/environment.ts';
import { commitToCatchUpWith } from '../family/catch-up.ts';
import { type GitHooks, MERGE_HOOKS } from '../git-hooks.ts';
import type { Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';
import { copiedInto } from './landed.ts';
import { describeMergeOf } from './messages.ts';
import { CAREFUL_MERGE } from './move-target.ts';
import type { Target } from './target.ts';

export async function unresolvedFiles(git: Git): Promise<string[]> {
  return (await readChanges(git)).edited.filter(({ unmerged }) => unmerged).map(({ path }) => path);
}

export function isMerging({ project }: Repository, worktree: Worktree): Promise<boolean> {
  return exists(join(adminDir(project, worktree), 'MERGE_HEAD'));
}

/** Merges a target into a worktree's branch. Returns the files that conflict, and leaves those to be resolved there. */
export async function mergeTargetIn(
  repository: Repository,
  worktree: Worktree,
  target: Target,
  hooks: GitHooks,
): Promise<string[]> {
  const git = repository.git.at(worktree.path);
  const theirs = await commitToCatchUpWith(repository, worktree, target);
  const commit = await withLandedWork(repository, worktree, { ...target, commit: theirs });
  await requireNoIgnoredInTheWay(git, worktree, { ...target, commit });
  // Recorded first, since the agent may be the one who finishes the merge.
  if (worktree.inherited && target.name === worktree.target)
    await amend(repository, worktree, { inherited: [...new Set([...worktree.inherited, theirs])] });
  const message = `--message=${describeMergeOf(target.name, worktree.branch)}`;
  // A resolution that rerere staged would leave a merge that has stopped, and no file to name.
  const options = ['--ff', '--commit', '--no-edit', '--no-rerere-autoupdate', ...CAREFUL_MERGE, message];
  const wasMerging = await isMerging(repository, worktree);
  const hooked = await gitWithHooks(repository, worktree);
  const { exitCode, stderr } = await hooks.runIn(worktree.path, (gitOptions) =>
    hooked.attempt([...gitOptions, 'merge', ...options, commit], { runsHooks: true }),
  );
  if (exitCode === 0) return [];
  const conflicts = await unresolvedFiles(git);
  if (conflicts.length > 0) return conflicts;
  // A hook or the signing refused the commit.
  const wasRefused = !wasMerging && (await isMerging(repository, worktree));
  if (wasRefused) await git.attempt(['merge', '--abort']);
  const said = nonEmptyLines(stderr);
  const merge = `${target.name} into ${worktree.name}`;
  const judges = hooks.among(MERGE_HOOKS);
  if (wasRefused && judges.length > 0 && said.at(-1)?.includes('git commit')) {
    throw new SpinneyError(
      'hook-refused',
      `Your ${judges.join(' or ')} hook refused the merge of ${merge}.`,
      'Put right what it reports, then sync again.',
      // Git's last line tells the user to complete a merge that is no longer there.
      said.slice(0, -1),
    );
  }
  throw new SpinneyError(
    'git-failed',
    `git would not merge ${merge}.`,
    wasRefused ? SIGNING_HINT : 'Put right what git reports, then sync again.',
    said,
  );
}

/** The target, with the session's squashed or rebased commits as parents, so that git merges from the right base. */
async function withLandedWork(repository: Repository, worktree: Worktree, { name, commit }: Target): Promise<string> {
  const git = repository.git.at(worktree.path);
  const head = await git.run(['rev-parse', '--verify', 'HEAD']);
  const originals = await copiedInto(repository, commit, head);
  if (originals.length === 0) return commit;
  const parents = [commit, ...(await git.lines(['merge-base', '--all', head, ...originals]))];
  const message = `Join the work of ${worktree.name} that has landed in ${name}`;
  return writeCommit(git, { tree: await treeOf(git, commit), parents, message });
}

/** A true merge overwrites ignored files, whatever it is told. */
async function requireNoIgnoredInTheWay(git: Git, worktree: Worktree, target: Target): Promise<void> {
  const { tree } = await mergeTrees(git, 'HEAD', target.commit);
  const added = await changedFiles(git, 'HEAD', tree, '--diff-filter=AT');
  const { ignored } = await withoutBorrowed(await readChanges(git, true), worktree);
  const inTheWay = await takenAmong(worktree.path, ignored, added);
  if (inTheWay.length === 0) return;
  throw new SpinneyError(
    'sync-blocked',
    `${target.name} would overwrite ${plural(inTheWay.length, 'ignored file')} in ${worktree.name}, so it was not merged in.`,
    'Move them aside, then sync again.',
    inTheWay,
  );
}

/** Those of the `added` paths that could not be written without destroying one of a checkout's `entries`. */
export async function takenAmong(checkout: string, entries: string[], added: string[]): Promise<string[]> {
  const taken = new Set<string>();
  for (const entry of entries.map(withoutSlash)) {
    for (const path of added.filter((each) => isWithin(each, entry) || isWithin(entry, each))) {
      if (await isTaken(checkout, path)) taken.add(path);
    }
  }
  return [...taken];
}

/** Whether something is at this path, or other than a folder is where one of its folders must go. */
async function isTaken(checkout: string, path: string): Promise<boolean> {
  for (let folder = dirname(path); folder !== '.'; folder = dirname(folder)) {
    if ((await statIfPresent(join(checkout, folder)))?.isDirectory() === false) return true;
  }
  return exists(join(checkout, path));
}
