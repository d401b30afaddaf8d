import { readdir } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { exists, orAbsent, readIfPresent } from '../base/files.ts';
import { plural } from '../base/text.ts';
import type { Work } from '../protocol/model.ts';
import { adminDir, unfinishedOperation } from './admin.ts';
import { isCache } from './caches.ts';
import { type Changes, readAllChanges } from './changes.ts';
import type { Git } from './git.ts';
import type { Worktree } from './records.ts';
import { branchRef, landedCommits, tipsOf } from './refs.ts';
import type { Repository } from './repository.ts';

export interface Inspection {
  work: Work;
  changes: Changes;
  /** Ignored entries that can simply go. */
  caches: string[];
}

export const NO_WORK: Work = { commits: [], edited: [], untracked: [], ignored: [], other: [] };

/** The session's commits that its target lacks. With no folder to ask, only its branch can be looked at. */
export async function unmergedCommits({ git }: Repository, worktree: Worktree, head?: string): Promise<string[]> {
  const [tip, tips] = await Promise.all([git.commitOf(branchRef(worktree.branch)), tipsOf(git, worktree.target)]);
  const own = [tip, head].filter((commit) => commit !== undefined);
  if (own.length === 0) return [];
  const format = ['--no-commit-header', '--format=%h %s'];
  return git.lines(['rev-list', ...format, ...own, '--not', ...landedCommits(tips, worktree.base), '--']);
}

/** Commits made on a detached HEAD and then left: only the worktree's own reflog knows of them. */
async function abandonedCommits(git: Git, admin: string): Promise<number> {
  const log = (await readIfPresent(join(admin, 'logs', 'HEAD'))) ?? '';
  // Git writes these messages in English whatever the locale. Leaving a detached HEAD names it by its full id.
  const left = [...log.matchAll(/\tcheckout: moving from ([0-9a-f]{40,}) to /g)].map((match) => match[1] ?? '');
  if (left.length === 0) return 0;
  const elsewhere = ['--not', '--branches', '--tags', '--remotes', 'HEAD'];
  return Number(await git.run(['rev-list', '--count', '--ignore-missing', ...new Set(left), ...elsewhere, '--']));
}

/** A submodule's objects live in the worktree's admin folder, and go with it. */
async function submoduleGitDirs(folder: string): Promise<string[]> {
  if ((await exists(join(folder, 'HEAD'))) && (await exists(join(folder, 'objects')))) {
    return [folder, ...(await submoduleGitDirs(join(folder, 'modules')))];
  }
  const entries = (await orAbsent(readdir(folder, { withFileTypes: true }))) ?? [];
  const below = entries.filter((entry) => entry.isDirectory()).map(({ name }) => submoduleGitDirs(join(folder, name)));
  return (await Promise.all(below)).flat();
}

async function findUnpushedSubmodules(git: Git, admin: string): Promise<string[]> {
  const modules = join(admin, 'modules');
  const unpushed: string[] = [];
  for (const gitDir of await submoduleGitDirs(modules)) {
    // Naming a work tree keeps git from looking for the submodule's own, which may be gone.
    const inSubmodule = git.with({ GIT_DIR: gitDir, GIT_WORK_TREE: git.cwd });
    if (await inSubmodule.run(['rev-list', '-1', '--all', '--not', '--remotes']))
      unpushed.push(relative(modules, gitDir));
  }
  return unpushed;
}

/** Asks git, at this moment, what a healthy worktree holds that would be missed. */
export async function inspect(repository: Repository, worktree: Worktree): Promise<Inspection> {
  const { project } = repository;
  const git = repository.git.at(worktree.path);
  const admin = adminDir(project, worktree);
  const changes = await readAllChanges(repository, worktree);
  const [commits, abandoned, unfinished, unpushedSubmodules, cacheFlags] = await Promise.all([
    unmergedCommits(repository, worktree, changes.head),
    abandonedCommits(git, admin),
    unfinishedOperation(project, worktree),
    findUnpushedSubmodules(git, admin),
    Promise.all(changes.ignored.map((entry) => isCache(worktree.path, entry))),
  ]);
  const work: Work = {
    commits,
    edited: changes.edited.map(({ path }) => path),
    untracked: changes.untracked,
    ignored: changes.ignored.filter((_, index) => !cacheFlags[index]),
    other: [
      ...(unfinished ? [`${unfinished} under way`] : []),
      ...(abandoned > 0 ? [`${plural(abandoned, 'commit')} on no branch`] : []),
      ...unpushedSubmodules.map((name) => `unpushed commits in the submodule ${name}`),
    ],
  };
  return { work, changes, caches: changes.ignored.filter((_, index) => cacheFlags[index]) };
}
