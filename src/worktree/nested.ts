import { readdir } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { errnoOf } from '../base/errors.ts';
import { exists, listIfPresent, orAbsent } from '../base/files.ts';
import type { Git } from '../git/git.ts';
import { readChanges } from './changes.ts';

export const GITLINK_MODE = '160000';

/** What lies in a checkout that its `git status` does not show. Paths are relative, and folders end in a slash. */
export interface Nested {
  /** Folders with a `.git` folder: whole repositories, whose history may exist nowhere else. */
  repositories: string[];
  /** Submodules that were never initialised, and have been written into all the same. */
  filledSubmodules: string[];
  /** Submodules with untracked files, or files marked so that their edits would not show. */
  uncommittedSubmodules: string[];
  ignoredInSubmodules: string[];
}

/** Every path in the index, and those of them that are submodules. */
export async function readIndex(git: Git): Promise<{ paths: string[]; submodules: string[] }> {
  const entries = await git.fields(['ls-files', '-z', '--stage']);
  const pathOf = (entry: string): string => entry.slice(entry.indexOf('\t') + 1);
  return {
    paths: entries.map(pathOf),
    submodules: entries.filter((entry) => entry.startsWith(GITLINK_MODE)).map(pathOf),
  };
}

async function findRepositories(checkout: string, folder = ''): Promise<string[]> {
  const entries = await orAbsent(readdir(join(checkout, folder), { withFileTypes: true })).catch((error: unknown) => {
    // Such as a database's folder, made by a container. Git cannot see into it either, and lists it whole.
    if (errnoOf(error) !== 'EACCES') throw error;
  });
  const folders = (entries ?? []).filter((entry) => entry.isDirectory()).map(({ name }) => name);
  if (folder !== '' && folders.includes('.git')) return [folder];
  return (await Promise.all(folders.map((name) => findRepositories(checkout, `${folder}${name}/`)))).flat();
}

async function addSubmodules(git: Git, prefix: string, found: Nested): Promise<void> {
  for (const path of (await readIndex(git)).submodules) {
    const [folder, shown] = [join(git.cwd, path), `${prefix}${path}/`];
    const files = await listIfPresent(folder);
    if (files.includes('.git')) {
      const { ignored, untracked } = await readChanges(git.at(folder), true);
      const isMarked = (await git.at(folder).fields(['ls-files', '-z', '-v'])).some((file) => file.startsWith('h'));
      if (untracked.length > 0 || isMarked) found.uncommittedSubmodules.push(shown);
      found.ignoredInSubmodules.push(...ignored.map((file) => shown + file));
      await addSubmodules(git.at(folder), shown, found);
    } else if (files.length > 0) {
      found.filledSubmodules.push(shown);
    }
  }
}

export async function findNested(git: Git): Promise<Nested> {
  const found: Nested = {
    repositories: await findRepositories(git.cwd),
    filledSubmodules: [],
    uncommittedSubmodules: [],
    ignoredInSubmodules: [],
  };
  await addSubmodules(git, '', found);
  return found;
}

async function submoduleGitDirs(folder: string): Promise<string[]> {
  if ((await exists(join(folder, 'HEAD'))) && (await exists(join(folder, 'objects')))) {
    return [folder, ...(await submoduleGitDirs(join(folder, 'modules')))];
  }
  const entries = (await orAbsent(readdir(folder, { withFileTypes: true }))) ?? [];
  const below = entries.filter((entry) => entry.isDirectory()).map(({ name }) => submoduleGitDirs(join(folder, name)));
  return (await Promise.all(below)).flat();
}

/** A submodule's objects live in the worktree's admin folder, and go with it. */
export async function findUnpushedSubmodules(git: Git, admin: string): Promise<string[]> {
  const modules = join(admin, 'modules');
  const unpushed: string[] = [];
  for (const gitDir of await submoduleGitDirs(modules)) {
    // Naming a work tree keeps git from looking for the submodule's own, which may be gone.
    const inSubmodule = git.with({ GIT_DIR: gitDir, GIT_WORK_TREE: git.cwd });
    const commit = await inSubmodule.run(['rev-list', '-1', '--all', '--reflog', '--not', '--remotes']);
    if (commit) unpushed.push(relative(modules, gitDir));
  }
  return unpushed;
}
