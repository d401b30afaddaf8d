import { join } from 'node:path';
import { difference, filterAsync, union } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { exists } from '../../base/files.ts';
import { nonEmptyLines, plural } from '../../base/text.ts';
import { countCommits, SIGNING_HINT, writeCommit } from '../../git/commits.ts';
import type { Git, GitResult } from '../../git/git.ts';
import { readHistory } from '../../git/history/history.ts';
import { NO_SIDE_EFFECTS } from '../../git/index-file.ts';
import { onlyStaged, readChanges, unmergedPaths } from '../../git/snapshot/changes.ts';
import { fetchGitlinks, followGitlinks, gitlinksAfter, submodulesToFollow } from '../../git/submodules.ts';
import { partsOf, type Target } from '../../git/target.ts';
import { changedFiles, diffTrees, mergeTrees, pathsOf, treeOf } from '../../git/trees.ts';
import type { Resolved } from '../../protocol/methods/landing.ts';
import { commitToCatchUpWith } from '../children/parent.ts';
import { gitWithHooks } from '../environment/environment.ts';
import { COMMIT_HOOKS, type GitHooks, MERGE_HOOKS } from '../git-hooks/git-hooks.ts';
import type { Origin, Repository } from '../repository.ts';
import { type Resolution, resolveConflicts } from '../resolve/resolve.ts';
import { readOwnChanges } from '../setup/links.ts';
import { historyOf, provenanceOf, withoutBases } from '../status/worktree-snapshot.ts';
import { adminDir, updateWorktree } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { inTheWayAmong } from './files-in-the-way.ts';
import { describeMergeOf, describeMergeOfRemote } from './messages.ts';
import { CAREFUL_MERGE } from './move-target.ts';

export async function unresolvedFiles(git: Git): Promise<string[]> {
  return unmergedPaths(await readChanges(git));
}

export function isMerging({ project }: Repository, worktree: Worktree): Promise<boolean> {
  return exists(join(adminDir(project, worktree), 'MERGE_HEAD'));
}

/** What a sync would bring. */
export interface Incoming {
  /** Real commits: the target's tip, its remote branch's, or both. For a child, its parent's current work. */
  tips: string[];
  /** The files that those have together. */
  files: string;
  /** How many commits the worktree lacks. */
  count: number;
  /** It has changes that the target no longer has, and that are not its own. */
  hasWithdrawn: boolean;
  strays: string[];
}

interface Sync {
  target: Target;
  incoming: Incoming;
  hooks: GitHooks;
  /** The worktree's, and what comes in. */
  origins: Origin[];
  /** Rejects unless the hooks of a commit may run too, as they do when a merge is finished after a conflict. */
  requireCommitHooks(): Promise<unknown>;
}

interface Synced extends Pick<Resolution, 'resolved' | 'failures'> {
  /** These are left to be resolved in the worktree. */
  conflicts: string[];
}

export async function findIncoming(repository: Repository, worktree: Worktree, target: Target): Promise<Incoming> {
  const git = repository.git.at(worktree.path);
  const isOwn = target.name === worktree.target;
  const ofParent = isOwn && worktree.inherited ? await commitToCatchUpWith(repository, worktree, target) : undefined;
  const tips = ofParent ? [ofParent] : partsOf(target);
  const heads = [await git.idOf('HEAD')];
  // Another branch adds to the worktree, and takes nothing of its own target's away.
  const provenance = withoutBases(provenanceOf(repository, worktree), { ...worktree, inherited: [] });
  const history = isOwn
    ? await historyOf(repository, worktree, heads, target)
    : await readHistory(git, { heads, target, provenance });
  const strays = await filterAsync(
    history.strays,
    async (stray) => !ofParent || !(await git.isAncestor(stray, ofParent)),
  );
  const files = ofParent ?? target.now;
  const count = await countCommits(git, ...tips, '^HEAD');
  const hasWithdrawn =
    count === 0 && strays.length > 0 && (await changedFiles(git, history.base ?? files, files)).length > 0;
  return { tips, files, count, hasWithdrawn, strays };
}

/** One commit for git to merge. With the strays among its parents, git merges from the right base, and drops them. */
async function joined(git: Git, { name }: Worktree, { target, incoming }: Sync): Promise<string> {
  const { tips, files, strays } = incoming;
  const [only] = tips.length + strays.length === 1 ? tips : [];
  const message = strays.length > 0 ? `Join the history of ${name} to ${target.name}` : describeMergeOfRemote(target);
  return only ?? writeCommit(git, { tree: await treeOf(git, files), parents: [...tips, ...strays], message });
}

/** Recorded before the merge, since the agent may be the one who finishes it. */
async function recordTaken(repository: Repository, worktree: Worktree, sync: Sync, commit: string): Promise<void> {
  const { target, incoming } = sync;
  if (target.name !== worktree.target) return;
  const had = await repository.git.at(worktree.path).idOf('HEAD');
  const taken = [...incoming.tips, ...(incoming.strays.length > 0 ? [commit] : [])];
  await updateWorktree(repository, worktree, {
    ...(worktree.inherited
      ? { inherited: union(worktree.inherited, incoming.tips) }
      : { takes: [...worktree.takes, ...taken.map((each) => ({ commit: each, had }))] }),
    // It is what tells that the remote still has commits which the user has taken off.
    ...(!target.withdrawn && { localWas: target.local }),
  });
}

/** Writes and stages the resolved files among these, in a merge that has stopped. Returns those. */
async function takeResolved(git: Git, { tree, resolved }: Resolution, paths: string[]): Promise<Resolved[]> {
  const taken = resolved.filter(({ path }) => paths.includes(path));
  if (taken.length === 0) return [];
  const source = ['--ignore-skip-worktree-bits', `--source=${tree}`];
  await git.about(pathsOf(taken)).run([...NO_SIDE_EFFECTS, 'restore', '--staged', '--worktree', ...source]);
  return taken;
}

/** Merges a target into a worktree's branch. */
export async function mergeTargetIn(repository: Repository, worktree: Worktree, sync: Sync): Promise<Synced> {
  const { git: main, signal } = repository;
  const { target, hooks, origins } = sync;
  const git = main.at(worktree.path);
  const commit = await joined(git, worktree, sync);
  // To merge a submodule, or resolve its conflict, takes the other side's commit. No remote need have that.
  if (await exists(join(git.cwd, '.gitmodules')))
    await fetchGitlinks(main, git, gitlinksAfter(await diffTrees(git, 'HEAD', commit)));
  // The target's entries come first, as when the work lands. Otherwise a later rebase would end with other files.
  const merged = await mergeTrees(git, commit, 'HEAD');
  const resolution = await resolveConflicts({ ...repository, git }, merged, { origins, isPartial: true });
  const corrected = difference(pathsOf(resolution.resolved), merged.conflicts ?? []);
  if (resolution.resolved.length > 0 && !resolution.conflicts) await sync.requireCommitHooks();
  const differences = await diffTrees(git, 'HEAD', resolution.tree);
  const changes = await readOwnChanges(git, worktree);
  const added = pathsOf(differences.filter(({ status }) => 'AT'.includes(status)));
  // A true merge overwrites ignored files, whatever it is told.
  const inTheWay = await inTheWayAmong(worktree.path, changes.ignored, added);
  if (inTheWay.length > 0) {
    const message = `${target.name} would overwrite ${plural(inTheWay.length, 'ignored file')} in ${worktree.name}, so it was not merged in.`;
    throw new SpinneyError('sync-blocked', message, 'Move them aside, then sync again.', inTheWay);
  }
  await recordTaken(repository, worktree, sync, commit);
  const message = `--message=${describeMergeOf(target.name, worktree.branch)}`;
  const commits = corrected.length > 0 ? '--no-commit' : '--commit';
  // A resolution that rerere staged would leave a merge that has stopped, and no file to name.
  const options = ['--ff', commits, '--no-edit', '--no-rerere-autoupdate', ...CAREFUL_MERGE, message];
  const wasMerging = await isMerging(repository, worktree);
  const hooked = await gitWithHooks(repository, worktree);
  const withHooks = (args: string[]): Promise<GitResult> =>
    hooks.runIn(worktree.path, (gitOptions) => hooked.attempt([...gitOptions, ...args], { runsHooks: true, signal }));
  const attempt = await withHooks(['merge', ...options, commit]);
  const stoppedAt = attempt.exitCode === 0 ? [] : await unresolvedFiles(git);
  const hasMerged = attempt.exitCode === 0 || (stoppedAt.length > 0 && !wasMerging);
  const resolved = await takeResolved(git, resolution, hasMerged ? [...stoppedAt, ...corrected] : stoppedAt);
  const conflicts = difference(stoppedAt, pathsOf(resolved));
  const isFinished = resolved.length > 0 && conflicts.length === 0;
  const { exitCode, stderr } = isFinished ? await withHooks(['commit', '--quiet', message]) : attempt;
  // Git runs it only for a merge that did not stop.
  if (isFinished && exitCode === 0) await withHooks(['hook', 'run', '--ignore-missing', 'post-merge', '--', '0']);
  // Cancelled in its post-merge hook, it has happened all the same.
  if (exitCode === 0 || conflicts.length > 0 || (exitCode === null && (await git.isAncestor(commit, 'HEAD')))) {
    if (conflicts.length === 0 && exitCode === null) await git.attempt(['merge', '--quit']);
    await followGitlinks(main, git, await submodulesToFollow(git, changes, differences), signal);
    return { conflicts, resolved, failures: resolution.failures };
  }
  // A hook or the signing refused the commit.
  const wasRefused = !wasMerging && (await isMerging(repository, worktree));
  // Git runs pre-merge-commit with the result staged, and before it has noted that a merge is under way.
  if (wasRefused || (exitCode === null && !wasMerging)) await git.attempt(['reset', '--quiet', '--merge']);
  signal?.throwIfAborted();
  const said = nonEmptyLines(stderr);
  const merge = `${target.name} into ${worktree.name}`;
  const judges = hooks.among(isFinished ? COMMIT_HOOKS : MERGE_HOOKS);
  const isByHook = isFinished ? exitCode === 1 : said.at(-1)?.includes('git commit');
  if (wasRefused && judges.length > 0 && isByHook) {
    throw new SpinneyError(
      'hook-refused',
      `Your ${judges.join(' or ')} hook refused the merge of ${merge}.`,
      'Put right what it reports, then sync again.',
      // Git's last line tells the user to complete a merge that is no longer there.
      isFinished ? said : said.slice(0, -1),
    );
  }
  const hint = wasRefused ? SIGNING_HINT : 'Put right what git reports, then sync again.';
  throw new SpinneyError('git-failed', `git would not merge ${merge}.`, hint, said);
}

/** Git merges into no index that differs from HEAD, and to clear it would destroy what is only there. */
export async function requireNothingOnlyStaged(git: Git, { name, path }: Worktree): Promise<void> {
  const unstaged = (await readChanges(git.at(path))).edited.filter((edit) => edit.unstaged && !edit.unmerged);
  const entries = await onlyStaged(git.at(path), unstaged);
  if (entries.length === 0) return;
  throw new SpinneyError(
    'sync-blocked',
    `${name} has staged ${plural(entries.length, 'file')} with content that is nowhere else, so nothing was changed.`,
    'In its worktree, keep that content with "git commit", or drop it with "git reset". Then sync again.',
    pathsOf(entries),
  );
}
