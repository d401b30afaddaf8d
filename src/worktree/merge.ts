import { SpinneyError } from '../base/errors.ts';
import { nonEmptyLines, plural } from '../base/text.ts';
import { amend, requireGitWorktree, unfinishedOperation } from './admin.ts';
import { readChanges, snapshotTree } from './changes.ts';
import { type Git, splitFields } from './git.ts';
import { entryFor } from './ledger.ts';
import { moveTarget } from './move-target.ts';
import { GITLINK_MODE } from './nested.ts';
import type { Operation, Worktree } from './records.ts';
import { branchRef, landedCommits, tipsOf } from './refs.ts';
import type { Repository } from './repository.ts';
import { changedFiles, mergeTrees, treeOf } from './trees.ts';

/** How often to build the merge again because someone else moved the target first. */
const MAX_ATTEMPTS = 5;

/** A worktree's work at one moment. */
export interface Snapshot {
  head: string;
  tree: string;
  /** HEAD, or a commit on top of it that holds what was uncommitted. No ref points at that one. */
  tip: string;
}

export interface Landing {
  snapshot: Snapshot;
  target: string;
  /** Null when the target already had all of it. */
  commit: string | null;
  files: string[];
}

export interface MergeOptions {
  into?: string;
  /** Asks for a merge commit even where a fast-forward would do. */
  message?: string;
  /** What the session was asked to do, to describe its uncommitted work. */
  prompt?: string;
}

/**
 * Lands all of a worktree's work, uncommitted files included. The merge is built from objects alone, and only then
 * does the target move. So whatever goes wrong, neither the worktree nor the user's checkout has been touched.
 */
export async function mergeWorktree(
  repository: Repository,
  worktree: Worktree,
  options: MergeOptions,
): Promise<Landing> {
  const { git, ledger } = repository;
  await requireGitWorktree(repository.project, worktree, 'merge');
  const target = chooseTarget(worktree, options.into);
  const snapshot = await takeSnapshot(repository, worktree, target, options.prompt);

  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const { local, remote } = await tipsOf(git, target);
    const before = local ?? remote?.commit;
    if (!before) {
      throw new SpinneyError('unknown-ref', `There is no branch "${target}".`, 'Name another with --into BRANCH.');
    }
    const after = await buildMerge(git, worktree, { target, before, tip: snapshot.tip, message: options.message });
    if (!after) return { snapshot, target, commit: null, files: [] };
    await requireNoStrayGitlinks(git, worktree.name, before, after);

    const entry: Operation = { ...entryFor(worktree), kind: 'merge', target, before, after };
    await ledger.commit({ record: entry });
    let moved = false;
    try {
      moved = await moveTarget(repository, target, local, after);
    } finally {
      if (!moved) await ledger.commit({ forget: entry });
    }
    if (moved) {
      const files = await changedFiles(git, before, after);
      return { snapshot, target, commit: after, files };
    }
  }
  throw new SpinneyError('target-busy', `${target} keeps moving, so nothing was merged.`, 'Merge again in a moment.');
}

/** For a worktree that stays: makes what has landed its committed state, so that it does not land twice. */
export async function adoptSnapshot({ git }: Repository, worktree: Worktree, { head, tip }: Snapshot): Promise<void> {
  if (tip === head) return;
  const inWorktree = git.at(worktree.path);
  // Refused if the agent has committed meanwhile, and then its commit stands.
  const moved = await inWorktree.attempt(['update-ref', '-m', 'spinney: merged', 'HEAD', tip, head]);
  if (moved.exitCode !== 0) return;
  if ((await inWorktree.attempt(['reset', '--quiet', '--mixed'])).exitCode === 0) return;
  // The agent's own git holds the index. With the old index under the new HEAD, its next commit would revert the work.
  await inWorktree.attempt(['update-ref', '-m', 'spinney: index busy', 'HEAD', head, tip]);
}

/** Sessions that were to merge into a worktree's branch follow its work to where that landed. */
export async function retargetDependants(repository: Repository, { branch }: Worktree, target: string): Promise<void> {
  const dependants = repository.ledger.worktrees.filter((other) => other.target === branch && other.branch !== target);
  for (const dependant of dependants) await amend(repository, dependant, { target });
}

function chooseTarget({ name, branch, target }: Worktree, into?: string): string {
  const chosen = into ?? target;
  if (chosen !== null && chosen !== branch) return chosen;
  throw new SpinneyError(
    'no-target',
    chosen ? `${chosen} is the branch of ${name} itself.` : `${name} has no target: it started from a detached HEAD.`,
    `Say where it should go: spinney merge ${name} --into BRANCH`,
  );
}

async function takeSnapshot(
  repository: Repository,
  worktree: Worktree,
  target: string,
  prompt?: string,
): Promise<Snapshot> {
  const git = repository.git.at(worktree.path);
  const head = await requireMergeable(repository, worktree);
  const [tree, committed] = await Promise.all([snapshotTree(repository, worktree), treeOf(git, head)]);
  const landed = worktree.links.length > 0 ? landedCommits(await tipsOf(git, target), worktree.base) : [];
  if (await hasCommittedLink(git, worktree, [head, '--not', ...landed])) {
    // Checking out such a commit later would replace the user's file with a link to itself. So they land as one.
    const messages = await git.run([
      'rev-list',
      '--reverse',
      '--no-commit-header',
      '--format=%B',
      head,
      '--not',
      ...landed,
      '--',
    ]);
    const forkPoint = await git.run(['merge-base', head, ...landed]);
    return { head, tree, tip: await commitTree(git, tree, [forkPoint], messages.trim()) };
  }
  if (tree === committed) return { head, tree, tip: head };
  return { head, tree, tip: await commitTree(git, tree, [head], describe(worktree, prompt)) };
}

async function hasCommittedLink(git: Git, { links }: Worktree, range: string[]): Promise<boolean> {
  if (links.length === 0) return false;
  const commits = await git.run(['rev-list', ...range, '--']);
  const changes =
    commits &&
    (await git.run(['--literal-pathspecs', 'diff-tree', '--stdin', '-r', '-m', '--', ...links], {
      input: `${commits}\n`,
    }));
  return /^:\d+ 120000 /m.test(changes);
}

/** Refuses a worktree whose files are not a finished piece of work. Returns its HEAD. */
async function requireMergeable({ project, git }: Repository, worktree: Worktree): Promise<string> {
  const { name, branch } = worktree;
  const [{ head, edited, untracked }, unfinished, tip] = await Promise.all([
    readChanges(git.at(worktree.path)),
    unfinishedOperation(project, worktree),
    git.commitOf(branchRef(branch)),
  ]);
  const unmerged = edited.filter((edit) => edit.unmerged).map(({ path }) => path);
  if (unfinished || unmerged.length > 0) {
    const message = `${name} ${unfinished ? `is in the middle of ${unfinished}` : 'has unresolved conflicts'}.`;
    throw new SpinneyError('unfinished', message, 'Finish or abort that in its worktree, then merge again.', unmerged);
  }
  if (!head || (tip && tip !== head && !(await git.isAncestor(tip, head)))) {
    throw new SpinneyError(
      'off-branch',
      `${name} has left its branch, and what it has checked out lacks commits of ${branch}.`,
      `Switch back to ${branch} in its worktree, then merge again.`,
    );
  }
  const nested = untracked.filter((path) => path.endsWith('/'));
  if (nested.length > 0) throw nestedRepository(name, nested);
  return head;
}

/** `git add` records a nested repository as a bare pointer, and unless it is a submodule no one can follow that. */
async function requireNoStrayGitlinks(git: Git, name: string, before: string, after: string): Promise<void> {
  const raw = await git.fields(['diff-tree', '-r', '-z', '--diff-filter=AT', before, after]);
  const added = raw.filter((_, index) => index % 2 === 1 && raw[index - 1]?.split(' ')[1] === GITLINK_MODE);
  if (added.length === 0) return;
  const { stdout } = await git.attempt(['config', '-z', '--blob', `${after}:.gitmodules`, '--get-regexp', '\\.path$']);
  const submodules = splitFields(stdout).map((entry) => entry.slice(entry.indexOf('\n') + 1));
  const stray = added.filter((path) => !submodules.includes(path));
  if (stray.length > 0) throw nestedRepository(name, stray);
}

function nestedRepository(name: string, paths: string[]): SpinneyError {
  return new SpinneyError(
    'nested-repository',
    `${name} holds a git repository of its own, whose files a merge would leave out.`,
    'Delete its .git to merge those files, or ignore it to leave them out; if it was added, "git rm --cached" it too.',
    paths,
  );
}

function describe({ name }: Worktree, prompt = ''): string {
  const [firstLine = ''] = nonEmptyLines(prompt);
  const fitsAsSubject = firstLine !== '' && firstLine.length <= 72;
  return fitsAsSubject ? prompt.trim() : `Add the uncommitted work of ${name}\n\n${prompt}`.trim();
}

/** The commit that the target should move to, or nothing if it has it all. */
async function buildMerge(
  git: Git,
  { name, branch }: Worktree,
  { target, before, tip, message }: { target: string; before: string; tip: string; message?: string },
): Promise<string | undefined> {
  const base = await git.ask(['merge-base', before, tip]);
  if (base === tip) return undefined;
  if (base === before && !message) return tip;
  const { tree, conflicts } = await mergeTrees(git, before, tip);
  if (conflicts) {
    throw new SpinneyError(
      'conflict',
      `${name} conflicts with ${target} in ${plural(conflicts.length, 'file')}, so nothing was changed.`,
      `In its worktree, commit, run "git merge ${target}" and resolve them, or ask its agent to. Then merge again.`,
      conflicts,
    );
  }
  return commitTree(git, tree, [before, tip], message || `Merge branch '${branch}' into ${target}`);
}

async function commitTree(git: Git, tree: string, parents: string[], message: string): Promise<string> {
  // Unlike `git commit`, commit-tree ignores this setting.
  const signs = (await git.ask(['config', '--bool', 'commit.gpgSign'])) === 'true';
  const args = ['commit-tree', ...(signs ? ['-S'] : []), ...parents.flatMap((parent) => ['-p', parent]), tree];
  const { exitCode, stdout, stderr } = await git.attempt(args, { input: `${message}\n` });
  if (exitCode === 0) return stdout.trim();
  const hasIdentity = (await git.attempt(['var', 'GIT_COMMITTER_IDENT'])).exitCode === 0;
  throw hasIdentity
    ? new SpinneyError(
        'git-failed',
        'git could not make a commit, so nothing was changed.',
        'Put right what git reports, then merge again.',
        nonEmptyLines(stderr),
      )
    : new SpinneyError(
        'no-identity',
        'git does not know who you are, so it cannot commit this work.',
        'Set user.name and user.email with "git config --global", then merge again.',
      );
}
