import { constants } from 'node:fs';
import { access, cp, realpath, rm, writeFile } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { isWithin, listIfPresent, orAbsent } from '../base/files.ts';
import { newId } from '../base/ids.ts';
import { hooksPlace, ownConfigFile } from './environment/git-config.ts';
import type { Worktree } from './records.ts';
import type { Repository } from './repository.ts';
import { canPlace } from './setup/include.ts';

const ASK_HOOKS_PATH = ['--type=path', 'core.hooksPath'];

export const COMMIT_HOOKS = ['pre-commit', 'prepare-commit-msg', 'commit-msg'];
export const MERGE_HOOKS = ['pre-merge-commit', 'prepare-commit-msg', 'commit-msg'];

function allows(path: string, mode = constants.R_OK): Promise<boolean> {
  return access(path, mode).then(
    () => true,
    () => false,
  );
}

async function hooksIn(folder: string): Promise<string[]> {
  const names = await listIfPresent(folder);
  const runs = await Promise.all(names.map((name) => allows(join(folder, name), constants.X_OK)));
  return names.filter((_, index) => runs[index]);
}

function copy(from: string, to: string): Promise<void> {
  return cp(from, to, { recursive: true, dereference: true, filter: (path) => allows(path) });
}

/**
 * The user's git hooks, for the commands that we run in a worktree. Those that lie among the project's files often find
 * the project by their own path, so they never run from the main checkout.
 */
export class GitHooks {
  private constructor(
    private readonly mainFolder: string,
    private readonly place: string | undefined,
    readonly inMain: string[],
    private readonly inWorktree: string[],
  ) {}

  static async find({ project, git }: Repository, worktree: Worktree): Promise<GitHooks> {
    // An install may have set it for the worktree alone.
    const [shared, own] = await Promise.all([
      git.ask(['config', ...ASK_HOOKS_PATH]),
      git.ask(['config', '--file', ownConfigFile(project, worktree), ...ASK_HOOKS_PATH]),
    ]);
    const ownPlace = own && hooksPlace(project, relative(worktree.path, resolve(worktree.path, own)));
    const setting = shared ?? (ownPlace || join(project.commonDir, 'hooks'));
    const [folder, place] = [resolve(project.root, setting), hooksPlace(project, setting)];
    const [inMain, inWorktree] = await Promise.all([hooksIn(folder), place ? hooksIn(join(worktree.path, place)) : []]);
    return new GitHooks(folder, place, inMain, inWorktree);
  }

  /** Those of these hooks that the main checkout or the worktree has. */
  among(names: string[]): string[] {
    return names.filter((name) => this.inMain.includes(name) || this.inWorktree.includes(name));
  }

  /** `use` gets the options with which git runs a checkout's own hooks, and the main checkout's for any that it lacks. */
  async runIn<T>(checkout: string, use: (gitOptions: string[]) => Promise<T>): Promise<T> {
    const from = (folder: string): Promise<T> => use(['-c', `core.hooksPath=${folder}`]);
    if (!this.place) return from(this.mainFolder);
    const own = join(checkout, this.place);
    const present = await hooksIn(own);
    const isLinkedOut = !isWithin((await orAbsent(realpath(own))) ?? own, checkout);
    if (!isLinkedOut && this.inMain.every((name) => present.includes(name))) return from(own);

    // Beside their usual place, so that `..` leads where they expect.
    const standIn = `${this.place}-${newId()}`;
    if (!(await canPlace(checkout, standIn))) return from(this.mainFolder);
    const folder = join(checkout, standIn);
    try {
      await copy(this.mainFolder, folder);
      await writeFile(join(folder, '.gitignore'), '*\n');
      for (const name of present) await copy(join(own, name), join(folder, name));
      return await from(folder);
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }
}
