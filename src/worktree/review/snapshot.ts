import { join } from 'node:path';
import { readIfPresent, statIfPresent, withoutSlash } from '../../base/files.ts';
import type { Git } from '../../git/git.ts';
import type { LeftOut } from '../../protocol/review.ts';
import { adminDir } from '../admin.ts';
import { type Changes, withIndexCopy } from '../changes.ts';
import { stagedPlaceholders } from '../placeholders.ts';
import type { Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';
import { pathsThatNeverLand } from '../setup/links.ts';

/** A data set or a dependency folder that no one ignored would take seconds to read, at every look. */
const MAX_FILE_MB = 50;
const MAX_FILES_IN_NEW_FOLDER = 2000;
/** Naming the changed files saves git a pass over the whole checkout, until there are too many to name. */
const MAX_NAMED_FILES = 200;

/** A split index would put its shared half in the worktree's admin folder, and a hook might act on our copy. */
export const UNOBTRUSIVE = [
  '-c',
  'core.splitIndex=false',
  '-c',
  'core.hooksPath=/dev/null',
  '-c',
  'core.safecrlf=false',
];
const PATHS_ON_STDIN = ['--pathspec-from-file=-', '--pathspec-file-nul'];

export function excluding(paths: string[]): string[] {
  return paths.map((path) => `:(exclude,literal)${withoutSlash(path)}`);
}

export function uncommittedPaths({ edited, untracked }: Changes): string[] {
  return [...edited.map(({ path }) => path), ...untracked.map(withoutSlash)];
}

export function nestedRepositories({ untracked }: Changes): LeftOut[] {
  return untracked.filter((path) => path.endsWith('/')).map((path) => ({ path, reason: 'a repository of its own' }));
}

/** What is uncommitted and too large to read. */
export async function bulkIn(git: Git, { edited, untracked }: Changes): Promise<LeftOut[]> {
  const bulk: LeftOut[] = [];
  let files = untracked;
  if (untracked.length > MAX_FILES_IN_NEW_FOLDER) {
    const tops = await git.fields(['ls-files', '-z', '--others', '--exclude-standard', '--directory']);
    for (const folder of tops.filter((path) => path.endsWith('/'))) {
      const others = files.filter((path) => !path.startsWith(folder));
      const count = files.length - others.length;
      if (count <= MAX_FILES_IN_NEW_FOLDER) continue;
      bulk.push({ path: folder, reason: `an untracked folder of ${count} files` });
      files = others;
    }
  }
  const paths = [...edited.map(({ path }) => path), ...files];
  const stats = await Promise.all(paths.map((path) => statIfPresent(join(git.cwd, path))));
  const huge = paths.filter((_, index) => (stats[index]?.size ?? 0) > MAX_FILE_MB * 1024 * 1024);
  return [...bulk, ...huge.map((path) => ({ path, reason: `uncommitted, and over ${MAX_FILE_MB} MB` }))];
}

export function trialCommit(git: Git, tree: string, parents: string[]): Promise<string> {
  return git.run(['commit-tree', '--no-gpg-sign', '-m', 'Trial', ...parents.flatMap((id) => ['-p', id]), tree]);
}

/** Stages a checkout's files in a copy of its index, and returns the tree. `paths` are those that changed, if known. */
export async function stageAside(
  git: Git,
  paths: string[] | undefined,
  leftOut: LeftOut[],
  borrowed: string[],
): Promise<string> {
  const add = (pathspecs: string[]): Promise<string> =>
    git.run([...UNOBTRUSIVE, 'add', '--all', '--sparse', ...PATHS_ON_STDIN], { input: pathspecs.join('\0') });
  const everything = ['.', ...excluding(leftOut.map(({ path }) => path))];
  const canName = paths && leftOut.length === 0 && paths.length <= MAX_NAMED_FILES;
  // Git gives up at a file that is no longer there, as when the agent deleted it a moment ago.
  await add(canName ? paths.map((path) => `:(literal)${path}`) : everything).catch(() => add(everything));
  const notWork = [...borrowed, ...(await stagedPlaceholders(git))];
  if (notWork.length > 0) {
    const unstage = ['--literal-pathspecs', 'rm', '-rfq', '--cached', '--sparse', '--ignore-unmatch'];
    await git.run([...UNOBTRUSIVE, ...unstage, ...PATHS_ON_STDIN], { input: notWork.join('\0') });
  }
  return git.run([...UNOBTRUSIVE, 'write-tree']);
}

/** A commit of a worktree's files as they are, less our links. `aside` must come from a SideStore. */
export async function snapshotCommit(
  aside: Repository,
  worktree: Worktree,
  changes: Changes,
  leftOut: LeftOut[],
): Promise<string> {
  const borrowed = await pathsThatNeverLand(aside.git.at(worktree.path), worktree);
  const tree = await withIndexCopy(aside, worktree, (git) =>
    stageAside(git, uncommittedPaths(changes), leftOut, borrowed),
  );
  // In the middle of a merge, the files hold the other side's changes too, and those are not the session's work.
  const merging = await readIfPresent(join(adminDir(aside.project, worktree), 'MERGE_HEAD'));
  return trialCommit(aside.git, tree, [changes.head ?? worktree.base, ...(merging?.match(/^[0-9a-f]{40,}$/gm) ?? [])]);
}
