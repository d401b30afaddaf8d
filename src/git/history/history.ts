import { intersection, partition, uniq } from 'es-toolkit';
import { type Graph, graphOf, mergeFrom, syntheticCommit } from '../commits.ts';
import { readConfig } from '../config.ts';
import { type Git, lineInput } from '../git.ts';
import { type ReflogEntry, survivingCommits } from '../refs.ts';
import type { Copy, Target } from '../target.ts';
import { changedFiles, type MergedTree, mergeTrees, treeOf } from '../trees.ts';
import { droppedTargetMerges, type TargetMerge, targetMergesIn } from './target-merges.ts';

/** How far back from a session's tip a squash is looked for, and how many merges that may cost. */
const MAX_SQUASHED_COMMITS = 100;
const MAX_SQUASH_TRIALS = 10;

/** What is on record about where a session's commits came from. */
export interface Provenance {
  /** Their history is not the session's work, whatever has become of the target since. */
  bases: string[];
  takes: TargetMerge[];
  /** One that `isFinal` stays landed even after the session has taken in the copy, as for a merge on the forge. */
  copies: (Copy & { isFinal?: boolean })[];
  /** Commits that hold the session's own work under other ids, whether or not the target still has them. */
  landedAs: string[];
  /** Its HEAD when Spinney last pushed it. */
  pushed?: string;
}

/** A session's own commits. */
export interface History {
  /** The commits whose history this is. */
  heads: string[];
  /** Newest first. */
  commits: string[];
  /** The latest commits in its history that are not its own. There are none if it is unrelated to its target. */
  bounds: string[];
  /** Its work is what it has changed since this: its one bound, or a synthetic commit that merges several. */
  base?: string;
  /** The first commit that is not its own, along first parents. */
  trunk?: string;
  /**
   * The latest commits in its history that are neither its own nor the target's, such as one that the user has taken
   * off the target. A merge as git does it would bring them along.
   */
  strays: string[];
  /** The target has its first commits, or all of them, by a squash that Spinney did not make. */
  isSquashed: boolean;
}

function outside(graph: Graph, heads: string[]): string[] {
  return uniq([...heads, ...[...graph.values()].flat()]).filter((commit) => !graph.has(commit));
}

/**
 * Git does not know that a squash or a rebase has landed, and would have a kept, forked or stacked session conflict
 * with its own earlier work, or bring back what it has since removed.
 */
async function landedOriginals(
  git: Git,
  copies: Provenance['copies'],
  heads: string[],
  held: string[],
): Promise<string[]> {
  if (copies.length === 0) return [];
  const landedAs = copies.map(({ after }) => after);
  const alive = await survivingCommits(git, landedAs);
  const [lost, lacked] = await Promise.all([graphOf(git, alive, held), graphOf(git, alive, heads)]);
  const counts = (after: string, isFinal = false): boolean => (isFinal ? alive.includes(after) : lacked.has(after));
  return copies.filter(({ after, isFinal }) => !lost.has(after) && counts(after, isFinal)).map(({ last }) => last);
}

async function mergeOf(git: Git, [first, ...rest]: string[]): Promise<string | undefined> {
  let merged = first;
  for (const next of rest) {
    const result = merged && (await mergeTrees(git, merged, next).catch(() => undefined));
    if (merged && result && !result.conflicts) merged = await syntheticCommit(git, result.tree, [merged, next]);
  }
  return merged;
}

function firstParents(graph: Graph, head?: string): string[] {
  const line: string[] = [];
  for (let at = head; at !== undefined && graph.has(at); at = graph.get(at)?.[0]) line.push(at);
  return line;
}

async function describe(git: Git, heads: string[], own: Graph, lacked: Graph): Promise<History> {
  const met = outside(own, heads);
  const bounds = met.length > 1 ? await git.lines(['merge-base', '--independent', ...met]) : met;
  const foreign = [...lacked].filter(([commit]) => !own.has(commit));
  const earlier = new Set(foreign.flatMap(([, parents]) => parents));
  // Where they conflict, the target's own comes first and wins.
  const [lackedBounds, heldBounds] = partition(bounds, (commit) => lacked.has(commit));
  const oldest = firstParents(own, heads[0]).at(-1);
  return {
    heads,
    commits: [...own.keys()],
    bounds,
    base: await mergeOf(git, [...heldBounds, ...lackedBounds]),
    trunk: oldest ? own.get(oldest)?.[0] : heads[0],
    strays: foreign.map(([commit]) => commit).filter((commit) => !earlier.has(commit)),
    isSquashed: false,
  };
}

interface HistoryOptions {
  /** The session's HEAD, and any other commits whose changes its files hold. */
  heads: string[];
  /** Undefined if it has none, or that is gone. */
  target?: Target;
  provenance: Provenance;
  /** Gives the log of its HEAD, if it still has one. */
  reflog?(): Promise<ReflogEntry[]>;
}

/** Sorts a session's history into its own commits, its target's, and those that it got and its target lacks. */
export async function readHistory(git: Git, { heads, target, provenance, reflog }: HistoryOptions): Promise<History> {
  const held = target ? [target.commit, target.upstream ?? target.commit] : provenance.bases;
  const lacked: Graph = heads.every((head) => held.includes(head)) ? new Map() : await graphOf(git, heads, held);
  if (lacked.size === 0) return describe(git, heads, lacked, lacked);

  const inTarget = new Set([...held, ...outside(lacked, heads)]);
  const isDoubtful = (commit: string): boolean => !inTarget.has(commit);
  const withdrawn = target?.withdrawn ? [target.withdrawn] : [];
  const copies = [...provenance.copies, ...(target?.unlanded ?? [])].filter(({ first }) => lacked.has(first));
  const [landed, logged] = await Promise.all([
    landedOriginals(git, copies, heads, held),
    target && reflog ? reflog().then((entries) => targetMergesIn(git, entries, target)) : [],
  ]);
  const others = [...provenance.bases, ...withdrawn, ...landed].filter(isDoubtful);
  const takes = [...provenance.takes, ...logged].filter(({ commit }) => isDoubtful(commit));
  if (takes.length > 0)
    others.push(...(await droppedTargetMerges(git, takes, [...held, ...others], provenance.landedAs)));

  const own = others.length > 0 ? await graphOf(git, heads, [...held, ...others]) : lacked;
  const history = await describe(git, heads, own, lacked);
  const { base } = history;
  const line = firstParents(own, heads[0]);
  if (!target || !base || base === target.now || line.length === 0) return history;
  const squashed = await lastSquashed(git, line, { base, target: target.now, pushed: provenance.pushed });
  if (!squashed) return history;
  const unsquashed = await graphOf(git, heads, [...held, ...others, squashed]);
  return { ...(await describe(git, heads, unsquashed, lacked)), isSquashed: true };
}

/** Where a squash of a session's commits is looked for. */
interface SquashSearch extends Pick<Provenance, 'pushed'> {
  base: string;
  target: string;
}

/**
 * Whether a target has all that `commit` changed since `base`, so that merging it would change nothing. A patch that
 * merely matches could have been reverted since.
 */
async function hasAllOf(git: Git, commit: string, { base, target }: SquashSearch): Promise<boolean> {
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
async function couldBeChance(git: Git, commit: string, head: string, search: SquashSearch): Promise<boolean> {
  const { base, target, pushed } = search;
  if (head === commit || (await git.run(['for-each-ref', '--count=1', `--contains=${commit}`, 'refs/remotes'])))
    return false;
  if (pushed && (await git.commitOf(pushed)) && (await git.isAncestor(commit, pushed))) return false;
  const mergeSince = (start: string): Promise<MergedTree> => mergeFrom(git, start, target, head);
  const [asGit, asSquashed] = await Promise.all([mergeSince(base), mergeSince(commit)]);
  return !asGit.conflicts && asGit.tree !== asSquashed.tree;
}

/** The latest of a line of commits, newest first, whose work has reached a target under other ids, as by a squash. */
async function lastSquashed(git: Git, line: string[], search: SquashSearch): Promise<string | undefined> {
  const { base, target } = search;
  const recent = line.slice(0, MAX_SQUASHED_COMMITS);
  const changed = await changedSince(git, base, [target, ...recent]);
  const inTarget = new Set(changed.get(target));
  // Commits that change nothing in sum are not listed. They would pass any test of content.
  const likely = recent.filter((commit) => changed.get(commit)?.every((path) => inTarget.has(path)));
  for (const commit of likely.slice(0, MAX_SQUASH_TRIALS))
    if ((await hasAllOf(git, commit, search)) && !(await couldBeChance(git, commit, line[0] ?? commit, search)))
      return commit;
  return undefined;
}

/** Whether a commit of the target has the same patch as all the work since `base`. Later ones may have undone it. */
export async function looksSquashed(git: Git, tip: string, base: string, target: string): Promise<boolean> {
  if ((await changedFiles(git, base, tip)).length === 0) return false;
  return (await git.run(['cherry', target, await syntheticCommit(git, tip, [base]), base])).startsWith('-');
}
