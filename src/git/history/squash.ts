import { intersection } from 'es-toolkit';
import { mergeFrom, syntheticCommit } from '../commits.ts';
import { readConfig } from '../config.ts';
import { type Git, lineInput } from '../git.ts';
import { changedFiles, treeOf } from '../trees.ts';

/** How far back from a session's tip a squash is looked for, and how many merges that may cost. */
const MAX_COMMITS = 100;
const MAX_TRIALS = 10;

/**
 * Whether a target has all that `commit` changed since `base`, so that merging it would change nothing. A patch that
 * merely matches could have been reverted since.
 */
async function hasAllOf(git: Git, target: string, base: string, commit: string): Promise<boolean> {
  // A merge that cannot even be tried, as with a broken driver, must not stand in the way of a discard.
  const merged = await mergeFrom(git, base, target, commit).catch(() => undefined);
  if (!merged || merged.conflicts || merged.tree !== (await treeOf(git, target))) return false;
  // A merge driver of the user's, such as one that always keeps "ours", can make any change look merged.
  if ((await readConfig(git, '^merge\\..*\\.driver$')).length === 0) return true;
  return intersection(await changedFiles(git, base, commit), await changedFiles(git, commit, target)).length === 0;
}

/** The files in which each commit differs from `base`. */
async function changedSince(git: Git, base: string, commits: string[]): Promise<Map<string, string[]>> {
  const input = lineInput(commits.map((commit) => `${commit} ${base}`));
  const fields = await git.fields(['diff-tree', '--stdin', '-r', '-z', '--raw', '--no-renames'], input);
  const changed = new Map<string, string[]>();
  let files: string[] = [];
  for (let at = 0; at < fields.length; at++) {
    const field = fields[at] ?? '';
    if (field.startsWith(':')) {
      files.push(fields[++at] ?? '');
    } else {
      files = [];
      changed.set(field, files);
    }
  }
  return changed;
}

/**
 * Another session may have landed the same change as a commit which this one has since taken back. To count that
 * commit as squashed would have this one take it off the target too, so there must be a sign that it was sent there.
 */
async function couldBeChance(
  git: Git,
  commit: string,
  { head, base, target, pushed }: { head: string; base: string; target: string; pushed?: string },
): Promise<boolean> {
  if (head === commit || (await git.run(['for-each-ref', '--count=1', `--contains=${commit}`, 'refs/remotes'])))
    return false;
  if (pushed && (await git.commitOf(pushed)) && (await git.isAncestor(commit, pushed))) return false;
  const [asGit, asSquashed] = await Promise.all([
    mergeFrom(git, base, target, head),
    mergeFrom(git, commit, target, head),
  ]);
  return !asGit.conflicts && asGit.tree !== asSquashed.tree;
}

/** The latest of a line of commits, newest first, whose work has reached a target under other ids, as by a squash. */
export async function lastSquashed(
  git: Git,
  line: string[],
  base: string,
  target: string,
  pushed?: string,
): Promise<string | undefined> {
  const recent = line.slice(0, MAX_COMMITS);
  const changed = await changedSince(git, base, [target, ...recent]);
  const inTarget = new Set(changed.get(target));
  // Commits that change nothing in sum are not listed. They would pass any test of content.
  const likely = recent.filter((commit) => changed.get(commit)?.every((path) => inTarget.has(path)));
  for (const commit of likely.slice(0, MAX_TRIALS))
    if (
      (await hasAllOf(git, target, base, commit)) &&
      !(await couldBeChance(git, commit, { head: line[0] ?? commit, base, target, pushed }))
    )
      return commit;
  return undefined;
}

/** Whether a commit of the target has the same patch as all the work since `base`. Later ones may have undone it. */
export async function looksSquashed(git: Git, tip: string, base: string, target: string): Promise<boolean> {
  if ((await changedFiles(git, base, tip)).length === 0) return false;
  return (await git.run(['cherry', target, await syntheticCommit(git, tip, [base]), base])).startsWith('-');
}
