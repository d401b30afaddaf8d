// Runs `git push`, and replaces nothing on the remote that the session has never had.

import { resolve } from 'node:path';
import { SpinneyError } from '../../base/errors.ts';
import { abridged, plural, shellWord, shortId } from '../../base/text.ts';
import type { Git } from '../../git/git.ts';
import { branchRef, readReflog } from '../../git/refs.ts';
import { canAsk, NEVER_ASK } from '../../os/askpass.ts';
import type { GitHooks } from '../git-hooks/git-hooks.ts';
import type { ProgramResult, Repository, RunProgram } from '../repository.ts';
import { outputTail } from '../repository.ts';
import { othersCommits } from '../setup/untrusted-code.ts';
import { updateWorktree } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { branchThere } from './destination.ts';
import type { Outgoing } from './outgoing.ts';

const MAX_NAMED = 5;
const NEEDS_TERMINAL = 'If it needs a password, push from a terminal, or use a credential helper or ssh-agent.';

interface PushOptions {
  remote: string;
  outgoing: Outgoing;
  force: boolean;
  hooks: GitHooks;
  run: RunProgram;
}

/** `remote` is a name or a URL. */
async function pushUrlsOf(git: Git, remote: string): Promise<string[]> {
  const isNamed = (await git.lines(['remote'])).includes(remote);
  return isNamed ? git.lines(['remote', 'get-url', '--push', '--all', '--', remote]) : [remote];
}

/** The options with which a push may replace what the remote has, but no commit that the session has never had. */
async function leaseFor(
  { git }: Repository,
  worktree: Worktree,
  { remote, outgoing, force }: PushOptions,
  ask: (args: string[]) => Promise<ProgramResult>,
): Promise<string[]> {
  const { name, branch, pushed, keepsBranch, shared, mergedThere } = worktree;
  const ref = branchRef(branchThere(worktree));
  const has = async (commit: string, ...tips: string[]): Promise<boolean> => {
    const { exitCode, stdout } = await git.attempt(['rev-list', '-1', commit, '--not', ...tips, '--']);
    return exitCode === 0 && stdout === '';
  };
  if (!force) {
    // Our own copies of its commits make way for new copies, or for the commits themselves. After a merge on the forge,
    // the commits make way for copies.
    const replacesCopies =
      pushed &&
      (pushed.commit !== pushed.head || (mergedThere && outgoing.commit !== outgoing.head)) &&
      (await has(pushed.head, outgoing.head)) &&
      !(await has(pushed.commit, outgoing.commit));
    if (!replacesCopies) return [];
    if (!mergedThere) return [`--force-with-lease=${ref}:${pushed.commit}`];
  }
  // A clone of one branch keeps no record of the others, and a merged branch may have been deleted. So the remote is asked.
  const [url = remote] = await pushUrlsOf(git, remote);
  const rows = (await ask(['ls-remote', '--', url, ref])).output.map((line) => line.split(/\s+/));
  const [there] = rows.find(([, each]) => each === ref) ?? [];
  const had = [outgoing.head, ...(await readReflog(git, branchRef(branch))).map(({ commit }) => commit)];
  const isKnown = there && ([pushed?.commit, shared].includes(there) || (force && (await has(there, ...had))));
  const theirs = isKnown && keepsBranch ? await othersCommits(git, there, [outgoing.commit]) : [];
  if (theirs.length > 0) {
    throw new SpinneyError(
      'others-commits',
      `Pushing ${name} would replace ${plural(theirs.length, 'commit')} by others, so nothing was pushed.`,
      `To put its own commits back on top of theirs, run this in its worktree: git rebase ${shortId(there ?? '')}`,
      abridged(theirs, MAX_NAMED),
    );
  }
  return isKnown ? [`--force-with-lease=${ref}:${there}`] : [];
}

function adviceWhenBehind({ name, branch, pushed, pushesTo }: Worktree, { remote, force }: PushOptions): string {
  const reused = ` If they are left from an earlier session, run "git push ${remote} --delete ${branch}".`;
  const rewritten = ` If it has rewritten its own commits: spinney push ${name} --force`;
  if (pushesTo)
    return `Bring them in with "spinney sync ${name} --from ${shellWord(branch)}", then push again.${force ? '' : rewritten}`;
  return `Pull them into its worktree, then push again.${pushed ? '' : reused}${force ? '' : rewritten}`;
}

/** Git's options with which a remote's relative path means in a worktree what it means in the main checkout. */
async function relativeUrlOptions({ git, project }: Repository, remote: string): Promise<string[]> {
  const relative = (await pushUrlsOf(git, remote)).filter((url) => !/^([/~]|[^/]*:)/.test(url));
  return relative.flatMap((url) => ['-c', `url.${resolve(project.root, url)}.insteadOf=${url}`]);
}

/** Both sides of the push are spelled out, so that no upstream and no push setting can lead it to another branch. */
export async function pushBranch(repository: Repository, worktree: Worktree, order: PushOptions): Promise<void> {
  const { name, branch, path } = worktree;
  const { remote, outgoing, hooks, run } = order;
  const mayAsk = canAsk(repository.env);
  const asking = mayAsk ? { GIT_TERMINAL_PROMPT: '0' } : NEVER_ASK;
  const urlOptions = await relativeUrlOptions(repository, remote);
  const runGit = (args: string[]): Promise<ProgramResult> =>
    hooks.runIn(path, (options) => run(['git', ...options, ...urlOptions, ...args], path, asking));
  // A pointer to a commit that no remote has is of no use to anyone else.
  const isChosen = (await repository.git.ask(['config', 'push.recurseSubmodules'])) !== undefined;
  const options = ['--porcelain', '--no-follow-tags', ...(isChosen ? [] : ['--recurse-submodules=check'])];
  const { head, commit } = outgoing;
  const isCopy = commit !== head;
  const there = branchThere(worktree);
  const refspec = `${isCopy ? commit : branchRef(branch)}:${branchRef(there)}`;
  const lease = await leaseFor(repository, worktree, order, runGit);
  const ran = await runGit(['push', ...options, ...lease, '--', remote, refspec]);
  const followed = worktree.keepsBranch && { pushesTo: { remote, branch: there }, shared: commit };
  if (ran.exitCode === 0) return updateWorktree(repository, worktree, { pushed: { head, commit }, ...followed });
  const isBehind = ran.output.some((line) => line.startsWith('!') && line.includes('[rejected]'));
  throw new SpinneyError(
    'push-failed',
    isBehind ? `${there} on ${remote} has commits that ${name} lacks.` : `git could not push ${name} to ${remote}.`,
    isBehind
      ? adviceWhenBehind(worktree, order)
      : `Put right what git reports, then push again.${mayAsk ? '' : ` ${NEEDS_TERMINAL}`}`,
    outputTail(ran),
  );
}
