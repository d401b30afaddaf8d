import { join, relative, resolve } from 'node:path';
import { differenceBy } from 'es-toolkit';
import { readIfPresent } from '../../base/files.ts';
import { hooksFolder, type Project } from '../../base/project.ts';
import { readHookSettings, type Setting } from '../../git/config.ts';
import { ownConfigFile } from '../environment/git-config.ts';
import type { Repository } from '../repository.ts';
import { configuredFor } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { hooksIn, hooksPlace, withAllHooks } from './hooks-folder.ts';

export const COMMIT_HOOKS = ['pre-commit', 'prepare-commit-msg', 'commit-msg'];
export const MERGE_HOOKS = ['pre-merge-commit', 'prepare-commit-msg', 'commit-msg'];

/** A value that an install has set for the worktree alone counts only where the user has no hooks for it to displace. */
async function hooksPathFor({ project, git }: Repository, worktree: Worktree, shared?: string): Promise<string> {
  const file = ownConfigFile(project, worktree);
  // It is nearly always empty, and each git command slows a merge.
  const own =
    (await readIfPresent(file)) && (await git.ask(['config', '--file', file, '--type=path', 'core.hooksPath']));
  const usual = hooksFolder(project);
  if (shared !== undefined || !own || (await hooksIn(usual)).length > 0) return shared ?? usual;
  return hooksPlace(project, relative(worktree.path, resolve(worktree.path, own))) ?? usual;
}

/**
 * The user's git hooks, for the commands that we run in a worktree. Those that lie among the project's files often find
 * the project by their own path, so they never run from the main checkout.
 */
export class GitHooks {
  private constructor(
    private readonly project: Project,
    private readonly hooksPath: string,
    /** Where each checkout has hooks of its own, if they do. */
    readonly place: string | undefined,
    readonly inMain: string[],
    /** Those of the worktree's own folder, and those that are set in the config. */
    private readonly others: string[],
    /** The settings of hooks that only this worktree has. */
    private readonly own: Setting[],
  ) {}

  static async find(repository: Repository, worktree: Worktree): Promise<GitHooks> {
    const { project } = repository;
    // A setting may be for one worktree, or for the branches that match a pattern.
    const [shared, its] = await Promise.all([
      readHookSettings(repository.git),
      configuredFor(repository, worktree).then(readHookSettings),
    ]);
    const hooksPath = await hooksPathFor(repository, worktree, its.hooksPath ?? shared.hooksPath);
    const place = hooksPlace(project, hooksPath);
    const inWorktree = place ? await hooksIn(join(worktree.path, place)) : [];
    const others = [...inWorktree, ...[...shared.configured, ...its.configured].map(({ event }) => event)];
    const own = differenceBy(its.entries, shared.entries, (entry) => entry.join());
    return new GitHooks(project, hooksPath, place, await hooksIn(resolve(project.root, hooksPath)), others, own);
  }

  /** Those of these hooks that git may run. `git hook run` has the last word. */
  among(names: string[]): string[] {
    return names.filter((name) => this.inMain.includes(name) || this.others.includes(name));
  }

  /** `use` gets the options with which git finds the hooks for a checkout. */
  runIn<T>(checkout: string, use: (gitOptions: string[]) => Promise<T>): Promise<T> {
    const { project, hooksPath, place } = this;
    const own = this.own.flatMap(([key, value]) => ['-c', `${key}=${value}`]);
    const from = (folder: string): Promise<T> => use([...own, '-c', `core.hooksPath=${folder}`]);
    return place ? withAllHooks(project, checkout, place, from) : from(resolve(project.root, hooksPath));
  }
}
