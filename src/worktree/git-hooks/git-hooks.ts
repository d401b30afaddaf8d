import { readFile, rm, writeFile } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { differenceBy, union } from 'es-toolkit';
import type { Environment } from '../../base/environment.ts';
import { SpinneyError } from '../../base/errors.ts';
import { exists, readIfPresent, withinAny } from '../../base/files.ts';
import { hooksFolder, type Project } from '../../base/project.ts';
import { abridged } from '../../base/text.ts';
import { type Committer, type Draft, syntheticCommit, writeCommit } from '../../git/commits.ts';
import { hookCommand, readHookSettings, type Setting } from '../../git/config.ts';
import type { Git } from '../../git/git.ts';
import { unstage } from '../../git/index-file.ts';
import { branchRef, isNewCommit, readReflog } from '../../git/refs.ts';
import { readChanges } from '../../git/snapshot/changes.ts';
import { diffIndex, isAbsent, pathsOf, treeOf } from '../../git/trees.ts';
import { ownConfigFile } from '../environment/git-config.ts';
import { outputTail, type Repository, type RunProgram } from '../repository.ts';
import { configuredFor } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { hooksIn, hooksPlace, withAllHooks, withScripts } from './hooks-folder.ts';
import { isStockHook } from './stock-hooks.ts';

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
    private readonly inWorktree: string[],
    /** Those that are set in the config. */
    private readonly configured: string[],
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
    const configured = [...shared.configured, ...its.configured].map(({ event }) => event);
    const own = differenceBy(its.entries, shared.entries, (entry) => entry.join());
    const inMain = await hooksIn(resolve(project.root, hooksPath));
    return new GitHooks(project, hooksPath, place, inMain, inWorktree, configured, own);
  }

  /** Those of these hooks that git may run. `git hook run` has the last word. */
  among(names: string[]): string[] {
    return names.filter((name) => [this.inMain, this.inWorktree, this.configured].flat().includes(name));
  }

  /** Whether that hook may run code of the user's in a checkout of `commit`. */
  async runsUsersCode(name: string, git: Git, commit: string): Promise<boolean> {
    const { project, hooksPath, place } = this;
    if (this.configured.includes(name)) return true;
    if (!this.inMain.includes(name)) return false;
    if (!isStockHook(await readFile(resolve(project.root, hooksPath, name), 'utf8'))) return true;
    if (!place) return false;
    const script = join(withScripts(place), name);
    return (await exists(join(project.root, script))) || (await git.about([script]).run(['ls-tree', commit])) !== '';
  }

  /** `use` gets the options with which git finds the hooks for a checkout. */
  runIn<T>(checkout: string, use: (gitOptions: string[]) => Promise<T>): Promise<T> {
    const { project, hooksPath, place } = this;
    const own = this.own.flatMap(([key, value]) => ['-c', `${key}=${value}`]);
    const from = (folder: string): Promise<T> => use([...own, '-c', `core.hooksPath=${folder}`]);
    return place ? withAllHooks(project, checkout, place, from) : from(resolve(project.root, hooksPath));
  }
}

/** A checkout whose HEAD is a draft's first parent, and whose index and files are its tree. */
export interface HookCheckout {
  git: Git;
  admin: string;
  index: string;
  run: RunProgram;
  /** Tells the user. */
  say(text: string): void;
}

type Judge = (stage: HookCheckout) => Promise<Draft>;
export type WithHookCheckout = (draft: Draft, use: Judge) => Promise<Draft>;

/** Per-worktree, so that no other checkout sees a replacement. */
const REPLACEMENTS = 'refs/worktree/spinney-replace/';

const MAX_RUNS = 3;

/**
 * The user's hooks that judge a commit. We run them one by one, not through `git commit`, since that would also run
 * the hooks that announce a commit, and this one may never land.
 */
export class CommitHooks {
  private constructor(
    private readonly git: Git,
    /** With the worktree's own settings, such as who commits there. */
    private readonly asInWorktree: Git,
    private readonly worktree: Worktree,
    private readonly hooks: GitHooks,
  ) {}

  static async find(repository: Repository, worktree: Worktree): Promise<CommitHooks> {
    const [own, hooks] = await Promise.all([configuredFor(repository, worktree), GitHooks.find(repository, worktree)]);
    return new CommitHooks(repository.git, own, worktree, hooks);
  }

  get judgeMessages(): boolean {
    return this.hooks.among(['commit-msg']).length > 0;
  }

  /** `withStage` is called only for a commit that some hook wants to see. */
  committer(withStage: WithHookCheckout): Committer {
    return async (draft, onBranch) => {
      const [parent = '', merged] = draft.parents;
      const hooks = this.hooks.among(merged ? MERGE_HOOKS : COMMIT_HOOKS);
      const judge: Judge = (stage) => asIfOn(onBranch, parent, stage, (there) => this.judge(draft, hooks, there));
      const passed = hooks.length > 0 ? await withStage(draft, judge) : draft;
      const isEmptied = !merged && passed.tree !== draft.tree && passed.tree === (await treeOf(this.git, parent));
      return isEmptied ? parent : writeCommit(merged ? this.git : this.asInWorktree, passed);
    };
  }

  private async judge(draft: Draft, hooks: string[], { git, admin, index, run, say }: HookCheckout): Promise<Draft> {
    const [, merged] = draft.parents;
    const messageFile = join(admin, merged ? 'MERGE_MSG' : 'COMMIT_EDITMSG');
    const argumentsOf: Record<string, string[]> = {
      'prepare-commit-msg': [messageFile, merged ? 'merge' : 'message'],
      'commit-msg': [messageFile],
    };
    const variables = { GIT_INDEX_FILE: index, GIT_EDITOR: ':' };
    const isSetups = withinAny(await git.fields(['ls-files', '-z', '--modified', '--others', '--directory']));
    /** A formatter often fails so that its fixes are added, and the commit is made again. */
    const runUntilPassed = async (hook: string, mayFix: boolean): Promise<void> => {
      const args = hookCommand(hook, argumentsOf[hook]);
      let fixed: string[] = [];
      for (let runs = 1; ; runs++) {
        const ran = await this.hooks.runIn(git.cwd, (options) => run(['git', ...options, ...args], git.cwd, variables));
        if (ran.exitCode === 0) break;
        const paths = mayFix && runs < MAX_RUNS ? await stageFixes(git, isSetups) : [];
        if (paths.length === 0) throw this.refusal(hook, outputTail(ran));
        fixed = union(fixed, paths);
      }
      if (fixed.length > 0) say(`Your ${hook} hook fixed ${abridged(fixed, 4).join(', ')}, and then passed.`);
    };
    const describe = async (): Promise<void> => {
      await writeFile(messageFile, `${draft.message}\n`);
      if (merged) await writeFile(join(admin, 'MERGE_HEAD'), `${merged}\n`);
    };
    try {
      await describe();
      for (const hook of hooks) if (!argumentsOf[hook]) await runUntilPassed(hook, true);
      // Again, since a hook that stashes deletes those files.
      await describe();
      for (const hook of hooks) if (argumentsOf[hook]) await runUntilPassed(hook, false);
      const message = (await readFile(messageFile, 'utf8')).trim();
      if (message === '') throw this.refusal('commit-msg', ['It left the message empty.']);
      // A hook that runs `git add -A` also stages whatever setup put there.
      const setups = (await diffIndex(git, draft.tree)).filter(({ path }) => isSetups(path));
      await unstage(git, setups);
      return { ...draft, message, tree: await git.run(['write-tree']) };
    } finally {
      if (merged) await rm(join(admin, 'MERGE_HEAD'), { force: true });
    }
  }

  private refusal(hook: string, said: string[]): SpinneyError {
    const isAboutMessage = hook.endsWith('-msg');
    return new SpinneyError(
      isAboutMessage ? 'message-refused' : 'hook-refused',
      `Your ${hook} hook refused the commit for ${this.worktree.name}.`,
      isAboutMessage ? 'Give a message that it accepts, with -m.' : 'Put right what it reports, then try again.',
      said,
    );
  }
}

/** Has hooks find the branch that a commit by hand would be made on, with `parent`'s files under its name. */
async function asIfOn(branch: string | null, parent: string, stage: HookCheckout, use: Judge): Promise<Draft> {
  const { git, run } = stage;
  const tip = branch ? await git.commitOf(branchRef(branch)) : undefined;
  if (!branch || !tip) return use(stage);
  try {
    // A squash goes on top of the target, and hooks must see all that it adds there.
    const parents = tip === parent ? undefined : await git.lines(['rev-parse', `${tip}^@`]);
    if (parents) await git.run(['update-ref', REPLACEMENTS + tip, await syntheticCommit(git, parent, parents)]);
    await git.run(['symbolic-ref', 'HEAD', branchRef(branch)]);
    const replacing: Environment = parents ? { GIT_REPLACE_REF_BASE: REPLACEMENTS } : {};
    return await use({ ...stage, run: (command, cwd, variables) => run(command, cwd, { ...variables, ...replacing }) });
  } finally {
    await git.attempt(['update-ref', '--no-deref', 'HEAD', parent]);
    if (tip !== parent) await git.attempt(['update-ref', '-d', REPLACEMENTS + tip]);
    await undoHookCommits(git, branch, tip);
  }
}

/** A hook that commits moves the real branch. The log of this checkout's HEAD tells its commits from anyone else's. */
async function undoHookCommits(git: Git, branch: string, tip: string): Promise<void> {
  const ref = branchRef(branch);
  const now = await git.commitOf(ref);
  if (!now || now === tip) return;
  const [ofHead, ofBranch] = await Promise.all([readReflog(git), readReflog(git, ref)]);
  const byHooks = new Set(ofHead.filter(isNewCommit).map(({ commit }) => commit));
  const before = ofBranch.find(({ commit }) => !byHooks.has(commit))?.commit ?? tip;
  if (byHooks.has(now)) await git.run(['update-ref', ref, before, now]);
}

/** Adds what a hook has rewritten or made, and returns those files. To delete someone's work is no fix. */
async function stageFixes(git: Git, isSetups: (path: string) => boolean): Promise<string[]> {
  const { edited, untracked } = await readChanges(git);
  if (edited.some(({ unstaged, deleted, staged }) => unstaged && deleted && !isAbsent(staged))) return [];
  const changed = pathsOf(edited.filter(({ unstaged, submodule }) => unstaged && !submodule));
  const fixed = [...changed, ...untracked].filter((path) => !isSetups(path) && !path.endsWith('/'));
  await git.runOn(['update-index', '--add'], fixed);
  return fixed;
}
