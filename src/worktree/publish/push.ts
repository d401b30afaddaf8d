import { SpinneyError } from '../../base/errors.ts';
import type { Git } from '../../git/git.ts';
import { readReflog } from '../../git/history/reflog.ts';
import { branchRef, currentBranch } from '../../git/refs.ts';
import type { Remotes } from '../../git/remotes.ts';
import { canAsk, NEVER_ASK } from '../../os/askpass.ts';
import { holdsUncommittedInheritance } from '../children/inherited.ts';
import type { GitHooks } from '../git-hooks/git-hooks.ts';
import { outputTail, type ProgramResult, type RunProgram } from '../merge/run-program.ts';
import type { Repository } from '../repository.ts';
import { updateWorktree } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import type { Outgoing } from './outgoing.ts';

const NEEDS_TERMINAL = 'If it needs a password, push from a terminal, or use a credential helper or ssh-agent.';

export function chooseRemote(remotes: Remotes, { name, branch, target, targetRemote }: Worktree): string {
  const remote = remotes.destinationOf(branch, target, targetRemote);
  if (remote) return remote;
  throw new SpinneyError(
    'no-remote',
    `There is no remote to push ${name} to.`,
    remotes.names.length > 0 ? 'Choose one: git config remote.pushDefault NAME' : 'Add one: git remote add origin URL',
  );
}

/**
 * With an empty `branchPrefix`, or a hook that names branches, a session's could be one that others depend on.
 * A child's could hold what is not its own to publish.
 */
export async function requireOwnBranch(git: Git, remotes: Remotes, worktree: Worktree, remote: string): Promise<void> {
  const { name, branch, target } = worktree;
  if (await holdsUncommittedInheritance(git, worktree)) {
    throw new SpinneyError(
      'no-own-branch',
      `${name} started from files that its parent had not committed, and a push would publish those.`,
      `Merge it, and push where its work went: spinney merge ${name}`,
    );
  }
  const remoteHead = await git.ask(['symbolic-ref', '--quiet', `refs/remotes/${remote}/HEAD`]);
  const isTarget = target !== null && [target, remotes.nameThere(target)].includes(branch);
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

interface PushOptions {
  remote: string;
  outgoing: Outgoing;
  force: boolean;
  hooks: GitHooks;
  run: RunProgram;
}

/** The options with which a push may replace what the remote has, but no commit that the session has never had. */
async function leaseFor(
  { git }: Repository,
  worktree: Worktree,
  { remote, outgoing, force }: PushOptions,
  ask: (args: string[]) => Promise<ProgramResult>,
): Promise<string[]> {
  const { branch, pushed } = worktree;
  const ref = branchRef(branch);
  const has = async (commit: string, ...tips: string[]): Promise<boolean> => {
    const { exitCode, stdout } = await git.attempt(['rev-list', '-1', commit, '--not', ...tips, '--']);
    return exitCode === 0 && stdout === '';
  };
  if (!force) {
    // Our own copies of its commits make way for new copies, or for the commits themselves.
    const replacesCopies =
      pushed &&
      pushed.commit !== pushed.head &&
      (await has(pushed.head, outgoing.head)) &&
      !(await has(pushed.commit, outgoing.commit));
    return replacesCopies ? [`--force-with-lease=${ref}:${pushed.commit}`] : [];
  }
  // A clone of one branch keeps no record of the others, so the remote is asked.
  const url = await git.run(['remote', 'get-url', '--push', '--', remote]);
  const rows = (await ask(['ls-remote', '--', url, ref])).output.map((line) => line.split(/\s+/));
  const [there] = rows.find(([, name]) => name === ref) ?? [];
  const had = [outgoing.head, ...(await readReflog(git, ref)).map(({ commit }) => commit)];
  return there && (there === pushed?.commit || (await has(there, ...had)))
    ? [`--force-with-lease=${ref}:${there}`]
    : [];
}

function adviceWhenBehind({ name, branch, pushed }: Worktree, { remote, force }: PushOptions): string {
  const reused = pushed
    ? ''
    : ` If they are left from an earlier session, run "git push ${remote} --delete ${branch}".`;
  const rewritten = force ? '' : ` If it has rewritten its own commits: spinney push ${name} --force`;
  return `Pull them into its worktree, then push again.${reused}${rewritten}`;
}

/** Both sides of the push are spelled out, so that no upstream and no push setting can lead it to another branch. */
export async function pushBranch(repository: Repository, worktree: Worktree, order: PushOptions): Promise<void> {
  const { name, branch, path } = worktree;
  const { remote, outgoing, hooks, run } = order;
  const mayAsk = canAsk(repository.env);
  const asking = mayAsk ? { GIT_TERMINAL_PROMPT: '0' } : NEVER_ASK;
  const runGit = (args: string[]): Promise<ProgramResult> =>
    hooks.runIn(path, (options) => run(['git', ...options, ...args], path, asking));
  // A pointer to a commit that no remote has is of no use to anyone else.
  const isChosen = (await repository.git.ask(['config', 'push.recurseSubmodules'])) !== undefined;
  const options = ['--porcelain', '--no-follow-tags', ...(isChosen ? [] : ['--recurse-submodules=check'])];
  const isCopy = outgoing.commit !== outgoing.head;
  const refspec = `${isCopy ? outgoing.commit : branchRef(branch)}:${branchRef(branch)}`;
  const lease = await leaseFor(repository, worktree, order, runGit);
  const ran = await runGit(['push', ...options, ...lease, '--', remote, refspec]);
  if (ran.exitCode === 0) {
    const { head, commit } = outgoing;
    return updateWorktree(repository, worktree, { pushed: { head, commit } });
  }
  const isBehind = ran.output.some((line) => line.startsWith('!') && line.includes('[rejected]'));
  throw new SpinneyError(
    'push-failed',
    isBehind ? `${branch} on ${remote} has commits that ${name} lacks.` : `git could not push ${name} to ${remote}.`,
    isBehind
      ? adviceWhenBehind(worktree, order)
      : `Put right what git reports, then push again.${mayAsk ? '' : ` ${NEEDS_TERMINAL}`}`,
    outputTail(ran),
  );
}
