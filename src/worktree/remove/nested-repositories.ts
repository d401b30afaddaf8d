import { readdir } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { exists, listIfPresent, orAbsent } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import type { Git } from '../../git/git.ts';
import { type Index, readIndex } from '../../git/index-file.ts';
import { markedAndPresent, readChanges } from '../../git/snapshot/changes.ts';
import { findFolders } from '../../os/bulk-files.ts';

/** What lies in a checkout that its `git status` does not show. Paths are relative, and folders end in a slash. */
interface Nested {
  /** Folders with a `.git` folder: whole repositories, whose history may exist nowhere else. */
  repositories: string[];
  /** Submodules that were never initialised, and have been written into all the same. */
  filledSubmodules: string[];
  /** Submodules with untracked files, or files marked so that their edits would not show. */
  uncommittedSubmodules: string[];
  ignoredInSubmodules: string[];
}

/** A folder that we may not read, such as a database's, git cannot see into either, and lists whole. */
async function findRepositories(checkout: string): Promise<string[]> {
  return (await findFolders(checkout, '.git')).map((path) => path.slice(0, -'.git'.length)).filter(Boolean);
}

async function addSubmodules(git: Git, { submodules }: Index, prefix: string, found: Nested): Promise<void> {
  for (const path of submodules) {
    const [folder, shown] = [join(git.cwd, path), `${prefix}${path}/`];
    const files = await listIfPresent(folder);
    if (files.includes('.git')) {
      const { ignored, untracked } = await readChanges(git.at(folder), true);
      const index = await readIndex(git.at(folder));
      const isMarked = (await markedAndPresent(folder, index)).length > 0;
      if (untracked.length > 0 || isMarked) found.uncommittedSubmodules.push(shown);
      found.ignoredInSubmodules.push(...ignored.map((file) => shown + file));
      await addSubmodules(git.at(folder), index, shown, found);
    } else if (files.length > 0) {
      found.filledSubmodules.push(shown);
    }
  }
}

export async function findNested(git: Git, index: Index): Promise<Nested> {
  const found: Nested = {
    repositories: await findRepositories(git.cwd),
    filledSubmodules: [],
    uncommittedSubmodules: [],
    ignoredInSubmodules: [],
  };
  await addSubmodules(git, index, '', found);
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

/** Those with commits that neither a remote nor the main checkout has. They live in the admin folder, and go with it. */
export async function findUnpushedSubmodules(project: Project, git: Git, admin: string): Promise<string[]> {
  const modules = join(admin, 'modules');
  // Naming a work tree keeps git from looking for the submodule's own, which may be gone.
  const inRepository = (gitDir: string): Git => git.with({ GIT_DIR: gitDir, GIT_WORK_TREE: git.cwd });
  const unpushed: string[] = [];
  for (const gitDir of await submoduleGitDirs(modules)) {
    const name = relative(modules, gitDir);
    const input = await inRepository(gitDir).run(['rev-list', '--all', '--reflog', '--not', '--remotes']);
    if (!input) continue;
    const inMain = inRepository(join(project.commonDir, 'modules', name));
    const { exitCode, stdout } = await inMain.attempt(['rev-list', '-1', '--stdin', '--not', '--all'], { input });
    if (exitCode !== 0 || stdout !== '') unpushed.push(name);
  }
  return unpushed;
}
