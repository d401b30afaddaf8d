import { difference } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { configEntries } from '../../base/git-config-list.ts';
import { plural } from '../../base/text.ts';
import { type Git, nulInput } from '../../git/git.ts';
import { type Gitlink, gitlinksAfter } from '../../git/submodules.ts';
import type { Target } from '../../git/target.ts';
import { changedFiles, diffTrees, GITLINK_MODE, pathsOf } from '../../git/trees.ts';
import type { Repository } from '../repository.ts';
import { targetOf } from '../status/worktree-snapshot.ts';
import type { Worktree } from '../store/records.ts';

/** `naming` is the command, up to the option that names a branch. */
export function chooseTarget({ name, branch, target }: Worktree, named: string | undefined, naming: string): string {
  const chosen = named ?? target;
  if (chosen !== null && chosen !== branch) return chosen;
  throw new SpinneyError(
    'no-target',
    chosen ? `${chosen} is the branch of ${name} itself.` : `${name} has no target: it started from a detached HEAD.`,
    `Name the branch: ${naming} BRANCH`,
  );
}

/** Work that lands on the branch of a discarded session would be out of sight, and go no further. */
export function requireLivingTarget({ store }: Repository, { name, target }: Worktree): void {
  const gone = store.trashed.findLast(
    ({ worktree, cause, branchTip }) => cause === 'discard' && !branchTip && worktree.branch === target,
  )?.worktree;
  if (!gone?.target || gone.keepsBranch || store.onBranch(target)) return;
  throw new SpinneyError(
    'no-target',
    `${name} is stacked on ${gone.name}, which was discarded, so nothing was changed.`,
    `To land its own work: spinney merge ${name} --into ${gone.target}. Add --with-base to land that of ${gone.name} too.`,
  );
}

/** `hint` says what to do if there is no such branch. */
export async function readTarget(git: Git, worktree: Worktree, name: string, hint: string): Promise<Target> {
  const target = await targetOf(git, worktree, name);
  if (!target) throw new SpinneyError('unknown-ref', `There is no branch "${name}".`, hint);
  return target;
}

const MARKER_SIZE = 7;

/** Refuses a result that adds to `onto` what must never land. Returns the submodules that it moves. */
export async function requireFitToLand(git: Git, worktree: Worktree, onto: string, result: string): Promise<Gitlink[]> {
  const [differences, marked] = await Promise.all([
    diffTrees(git, onto, result),
    filesWithNewMarkers(git.at(worktree.path), onto, result),
  ]);
  const gitlinks = differences.filter(({ after }) => after.mode === GITLINK_MODE);
  const stray = await strayGitlinks(git, result, pathsOf(gitlinks.filter(({ status }) => status !== 'M')));
  if (stray.length > 0) throw nestedRepository(worktree.name, stray);
  if (marked.length === 0) return gitlinksAfter(gitlinks);
  throw new SpinneyError(
    'conflict-markers',
    `${worktree.name} has conflict markers left in ${plural(marked.length, 'file')}, so nothing was changed.`,
    'Resolve them, then merge again. A file that is meant to hold some needs "conflict-marker-size=32" in .gitattributes.',
    marked,
  );
}

export function nestedRepository(name: string, paths: string[]): SpinneyError {
  return new SpinneyError(
    'nested-repository',
    `${name} holds a git repository of its own, whose files a merge would leave out.`,
    'Delete its .git to merge those files, or ignore it to leave them out; if it was added, "git rm --cached" it too.',
    paths,
  );
}

/** `git add` records a nested repository as a bare pointer, and unless it is a submodule no one can follow that. */
async function strayGitlinks(git: Git, after: string, added: string[]): Promise<string[]> {
  if (added.length === 0) return [];
  const { stdout } = await git.attempt(['config', '-z', '--blob', `${after}:.gitmodules`, '--get-regexp', '\\.path$']);
  const submodules = configEntries(stdout).map(([, path]) => path);
  return difference(added, submodules);
}

/** Once a file is added, git no longer knows that it had a conflict. A line of "=" alone may be a heading's. */
export async function filesWithNewMarkers(git: Git, before: string, after: string): Promise<string[]> {
  // Renames are followed, so that moving a file which always had such lines is not taken for adding them.
  // Without --text, git would pass over a lockfile that has the -diff attribute.
  const search = ['-M', '--text', '--diff-filter=d', `-G^[<>]{${MARKER_SIZE},} `];
  const suspects = await changedFiles(git, before, after, ...search);
  const marked: string[] = [];
  for (const path of suspects) {
    const [, , attribute] = await git.fields(['check-attr', '-z', '--stdin', 'conflict-marker-size'], nulInput([path]));
    const size = Number(attribute) || MARKER_SIZE;
    const countIn = async (tree: string): Promise<number> => {
      const { stdout } = await git.attempt(['cat-file', '--batch', '-z'], nulInput([`${tree}:${path}`]));
      return stdout.match(new RegExp(`^(<{${size}}|>{${size}}) `, 'gm'))?.length ?? 0;
    };
    if ((await countIn(after)) > (await countIn(before))) marked.push(path);
  }
  return marked;
}

export function unrelated({ name }: Worktree, target: Target): SpinneyError {
  return new SpinneyError(
    'unrelated',
    `${name} and ${target.name} share no history in this clone, so its work cannot be told apart.`,
    'If the clone is shallow, run "git fetch --unshallow". Otherwise cherry-pick its commits onto that branch.',
  );
}
