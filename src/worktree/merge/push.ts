import { SpinneyError } from '../../base/errors.ts';
import { canAsk, NEVER_ASK } from '../../base/prompts.ts';
import type { Git } from '../../git/git.ts';
import { branchOf, branchRef, currentBranch } from '../../git/refs.ts';
import { holdsUncommittedInheritance } from '../family/inherited.ts';
import type { GitHooks } from '../git-hooks.ts';
import type { Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';
import { lastWords, type RunProgram } from './programs.ts';

const NEEDS_TERMINAL = 'If it needs a password, push from a terminal, or use a credential helper or ssh-agent.';

/** Where a plain `git push` would go, else where the target comes from. */
export async function chooseRemote(git: Git, { name, branch, target }: Worktree): Promise<string> {
  const remotes = await git.lines(['remote']);
  const keys = [`branch.${branch}.pushRemote`, 'remote.pushDefault', `branch.${target}.remote`];
  const configured = await Promise.all(keys.map((key) => git.ask(['config', key])));
  const only = remotes.length === 1 ? remotes : [];
  const remote = [...configured, 'origin', ...only].find((each) => each !== undefined && remotes.includes(each));
  if (remote) return remote;
  throw new SpinneyError(
    'no-remote',
    `There is no remote to push ${name} to.`,
    remotes.length > 0 ? 'Choose one: git config remote.pushDefault NAME' : 'Add one: git remote add origin URL',
  );
}

/** The target's name on the remote. */
export async function remoteNameOf(git: Git, target: string): Promise<string> {
  return branchOf(await git.ask(['config', `branch.${target}.merge`])) ?? target;
}

/**
 * With an empty `branchPrefix`, or a hook that names branches, a session's could be one that others depend on.
 * A child's could hold what is not its own to publish.
 */
export async function requireOwnBranch(git: Git, worktree: Worktree, remote: string): Promise<void> {
  const { name, branch, target } = worktree;
  if (await holdsUncommittedInheritance(git, worktree)) {
    throw new SpinneyError(
      'no-own-branch',
      `${name} started from files that its parent had not committed, and a push would publish those.`,
      `Merge it, and push where its work went: spinney merge ${name}`,
    );
  }
  const remoteHead = await git.ask(['symbolic-ref', '--quiet', `refs/remotes/${remote}/HEAD`]);
  const isTarget = target !== null && [target, await remoteNameOf(git, target)].includes(branch);
  if (branch !== '' && !isTarget && remoteHead !== `refs/remotes/${remote}/${branch}`) return;
  throw new SpinneyError(
    'no-own-branch',
    branch ? `Pushing ${name} would change ${branch} on ${remote}, which is not its own.` : `${name} has no branch.`,
    `Fork it, and push the fork: spinney fork ${name}`,
  );
}

/** Review and merge follow what is checked out, and a push of the branch would leave that work behind. */
export async function requireOnBranch(git: Git, { name, branch, path }: Worktree): Promise<void> {
  const current = await currentBranch(git.at(path));
  if (current === branch) return;
  throw new SpinneyError(
    'off-branch',
    `${name} is on ${current ?? 'a detached HEAD'}, not on ${branch}, so nothing was pushed.`,
    `In its worktree, switch back to ${branch} and merge that work in, then push again.`,
  );
}

/** Both sides of the push are spelled out, so that no upstream and no push setting can lead it to another branch. */
export async function pushBranch(
  repository: Repository,
  worktree: Worktree,
  remote: string,
  force: boolean,
  hooks: GitHooks,
  run: RunProgram,
): Promise<void> {
  const { name, branch, path } = worktree;
  const ref = branchRef(branch);
  const options = ['--porcelain', '--no-follow-tags', ...(force ? ['--force-with-lease', '--force-if-includes'] : [])];
  const mayAsk = canAsk(repository.env);
  const asking = mayAsk ? { GIT_TERMINAL_PROMPT: '0' } : NEVER_ASK;
  const args = ['push', ...options, '--', remote, `${ref}:${ref}`];
  const ran = await hooks.runIn(path, (gitOptions) => run(['git', ...gitOptions, ...args], path, asking));
  if (ran.exitCode === 0) return;
  const isBehind = ran.output.some((line) => line.startsWith('!') && line.includes('[rejected]'));
  throw new SpinneyError(
    'push-failed',
    isBehind ? `${branch} on ${remote} has commits that ${name} lacks.` : `git could not push ${name} to ${remote}.`,
    isBehind
      ? `Pull them into its worktree. If it has rewritten its own commits: spinney push ${name} --force`
      : `Put right what git reports, then push again.${mayAsk ? '' : ` ${NEEDS_TERMINAL}`}`,
    lastWords(ran),
  );
}
