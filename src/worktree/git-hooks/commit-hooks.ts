import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import { SpinneyError } from '../../base/errors.ts';
import { withinAny } from '../../base/files.ts';
import { abridged } from '../../base/text.ts';
import { type Committer, type Draft, syntheticCommit, writeCommit } from '../../git/commits.ts';
import { hookCommand } from '../../git/config.ts';
import { type Git, nulInput } from '../../git/git.ts';
import { isNewCommit, readReflog } from '../../git/history/reflog.ts';
import { unstage } from '../../git/index-file.ts';
import { branchRef } from '../../git/refs.ts';
import { readChanges } from '../../git/snapshot/changes.ts';
import { diffIndex, isAbsent, pathsOf, treeOf } from '../../git/trees.ts';
import { outputTail, type ProgramResult, type RunProgram } from '../merge/run-program.ts';
import type { Repository } from '../repository.ts';
import { configuredFor } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { COMMIT_HOOKS, GitHooks, MERGE_HOOKS } from './git-hooks.ts';

/** A checkout whose HEAD is a draft's first parent, and whose index and files are its tree. */
export interface HookCheckout {
  git: Git;
  admin: string;
  index: string;
  run: RunProgram;
  /** Tells the user. */
  say(text: string): void;
}

export type WithHookCheckout = (draft: Draft, use: (stage: HookCheckout) => Promise<Draft>) => Promise<Draft>;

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
      const judge = (stage: HookCheckout): Promise<Draft> =>
        asIfOn(onBranch, parent, stage, (there) => this.judge(draft, hooks, there));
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
    const runHook = (hook: string): Promise<ProgramResult> => {
      const args = hookCommand(hook, argumentsOf[hook]);
      return this.hooks.runIn(git.cwd, (options) => run(['git', ...options, ...args], git.cwd, variables));
    };
    const describe = async (): Promise<void> => {
      await writeFile(messageFile, `${draft.message}\n`);
      if (merged) await writeFile(join(admin, 'MERGE_HEAD'), `${merged}\n`);
    };
    try {
      await describe();
      for (const hook of hooks.filter((name) => !argumentsOf[name])) {
        const fixed = await this.untilPassed(hook, runHook, () => stageFixes(git, isSetups));
        if (fixed.length > 0) say(`Your ${hook} hook fixed ${abridged(fixed, 4).join(', ')}, and then passed.`);
      }
      // Again, since a hook that stashes deletes those files.
      await describe();
      for (const hook of hooks.filter((name) => argumentsOf[name]))
        await this.untilPassed(hook, runHook, async () => []);
      const message = (await readFile(messageFile, 'utf8')).trim();
      if (message === '') throw this.refusal('commit-msg', ['It left the message empty.']);
      return { ...draft, message, tree: await treeWithout(git, draft.tree, isSetups) };
    } finally {
      if (merged) await rm(join(admin, 'MERGE_HEAD'), { force: true });
    }
  }

  /** A formatter often fails so that its fixes are added, and the commit is made again. Returns what it fixed. */
  private async untilPassed(
    hook: string,
    runHook: (hook: string) => Promise<ProgramResult>,
    addFixes: () => Promise<string[]>,
  ): Promise<string[]> {
    const fixed = new Set<string>();
    for (let runs = 1; ; runs++) {
      const ran = await runHook(hook);
      if (ran.exitCode === 0) return [...fixed];
      const paths = runs < MAX_RUNS ? await addFixes() : [];
      if (paths.length === 0) throw this.refusal(hook, outputTail(ran));
      for (const path of paths) fixed.add(path);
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
async function asIfOn(
  branch: string | null,
  parent: string,
  stage: HookCheckout,
  use: (stage: HookCheckout) => Promise<Draft>,
): Promise<Draft> {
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
  if (fixed.length > 0) await git.run(['update-index', '--add', '-z', '--stdin'], nulInput(fixed));
  return fixed;
}

/** The index as hooks have left it. One that runs `git add -A` also stages whatever setup put there. */
async function treeWithout(git: Git, drafted: string, isSetups: (path: string) => boolean): Promise<string> {
  const added = (await diffIndex(git, drafted)).filter(({ path }) => isSetups(path));
  await unstage(git, added);
  return git.run(['write-tree']);
}
