import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { SpinneyError } from '../../base/errors.ts';
import type { Committer, Draft } from '../../git/commits.ts';
import { writeCommit } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import { treeOf } from '../../git/trees.ts';
import { COMMIT_HOOKS, GitHooks, MERGE_HOOKS } from '../git-hooks.ts';
import type { Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';
import { lastWords, type RunProgram } from './programs.ts';

/** A checkout whose HEAD is a draft's first parent, and whose index and files are its tree. */
export interface Stage {
  git: Git;
  admin: string;
  index: string;
  run: RunProgram;
}

export type WithStage = (draft: Draft, use: (stage: Stage) => Promise<Draft>) => Promise<Draft>;

/**
 * The user's hooks that judge a commit. We run them one by one, not through `git commit`, since that would also run
 * the hooks that announce a commit, and this one may never land.
 */
export class CommitHooks {
  private constructor(
    private readonly git: Git,
    private readonly worktree: Worktree,
    private readonly hooks: GitHooks,
  ) {}

  static async find(repository: Repository, worktree: Worktree): Promise<CommitHooks> {
    return new CommitHooks(repository.git, worktree, await GitHooks.find(repository, worktree));
  }

  get judgeMessages(): boolean {
    return this.hooks.among(['commit-msg']).length > 0;
  }

  /** `withStage` is called only for a commit that some hook wants to see. */
  committer(withStage: WithStage): Committer {
    return async (draft) => {
      const [parent = '', merged] = draft.parents;
      const hooks = this.hooks.among(merged ? MERGE_HOOKS : COMMIT_HOOKS);
      const passed = hooks.length > 0 ? await withStage(draft, (stage) => this.judge(draft, hooks, stage)) : draft;
      const isEmptied = !merged && passed.tree !== draft.tree && passed.tree === (await treeOf(this.git, parent));
      return isEmptied ? parent : writeCommit(this.git, passed);
    };
  }

  private async judge(draft: Draft, hooks: string[], { git, admin, index, run }: Stage): Promise<Draft> {
    const [, merged] = draft.parents;
    const messageFile = join(admin, merged ? 'MERGE_MSG' : 'COMMIT_EDITMSG');
    const argumentsOf: Record<string, string[]> = {
      'prepare-commit-msg': [messageFile, merged ? 'merge' : 'message'],
      'commit-msg': [messageFile],
    };
    const variables = { GIT_INDEX_FILE: index, GIT_EDITOR: ':' };
    await writeFile(messageFile, `${draft.message}\n`);
    if (merged) await writeFile(join(admin, 'MERGE_HEAD'), `${merged}\n`);
    try {
      for (const hook of hooks) {
        const args = ['hook', 'run', '--ignore-missing', hook, '--', ...(argumentsOf[hook] ?? [])];
        const ran = await this.hooks.runIn(git.cwd, (options) => run(['git', ...options, ...args], git.cwd, variables));
        if (ran.exitCode !== 0) throw this.refusal(hook, lastWords(ran));
      }
      const message = (await readFile(messageFile, 'utf8')).trim();
      if (message === '') throw this.refusal('commit-msg', ['It left the message empty.']);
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
