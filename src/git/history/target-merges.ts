import { flatMapAsync, mapAsync, sumBy } from 'es-toolkit';
import { type Graph, graphOf } from '../commits.ts';
import type { Git } from '../git.ts';
import { branchRef, type ReflogEntry, readReflog } from '../refs.ts';
import type { Target } from '../target.ts';
import { changedFiles, mergeTrees } from '../trees.ts';

/** A commit of the target that came into a session later on, and where the session stood just before. */
export interface TargetMerge {
  commit: string;
  had: string;
}

const NAMED = /^(?:merge|rebase \(start\): checkout|reset: moving to|commit \(merge\): Merge [a-z -]+) '?([^\s:']+)/;
const PULLED = /^pull .*?(\S+ \S+?)(?::| \(start\):)/;
/** These say nothing of whose commit it was. */
const NAMELESS = /^([0-9a-f]{7,}|FETCH_HEAD)$/;

/** What the session's agent has merged of the target, or rebased onto, by itself. Oldest first. */
export async function targetMergesIn(git: Git, reflog: ReflogEntry[], target: Target): Promise<TargetMerge[]> {
  const { name, remote } = target;
  const refs = [branchRef(name), ...(remote ? [`refs/remotes/${remote.name}`] : [])];
  const names = [...refs, name, `. ${name}`, ...(remote ? [remote.name, remote.name.replace('/', ' ')] : [])];
  const merges = reflog.flatMap(({ commit, parents, action }, at) => {
    const source = (NAMED.exec(action) ?? PULLED.exec(action))?.[1];
    const taken = /^commit|: Merge made by/.test(action) ? parents[1] : commit;
    const had = reflog[at + 1]?.commit;
    return source && taken && had ? { source, commit: taken, had } : [];
  });
  const hasNameless = merges.some(({ source }) => NAMELESS.test(source));
  const logs = hasNameless ? await flatMapAsync(refs, (ref) => readReflog(git, ref)) : [];
  const onceTip = new Set(logs.map(({ commit }) => commit));
  return merges
    .filter(({ source, commit }) => names.includes(source) || (NAMELESS.test(source) && onceTip.has(commit)))
    .reverse();
}

/** How many lines differ in each file. A binary file counts as one. */
async function linesChanged(git: Git, from: string, to: string): Promise<Map<string, number>> {
  const rows = await git.fields(['diff-tree', '-r', '-z', '--numstat', from, to, '--']);
  const columns = rows.map((row) => row.split('\t'));
  return new Map(columns.map(([added, removed, ...path]) => [path.join('\t'), Number(added) + Number(removed) || 1]));
}

/** How many lines of a session's work, as it `had` it, a commit has a copy of. Merged with it, those no longer differ. */
async function linesCopied(git: Git, commit: string, had: string): Promise<number> {
  const shared = await git.ask(['merge-base', commit, had]);
  if (!shared || shared === had) return 0;
  const { tree } = await mergeTrees(git, commit, had);
  const [before, after] = await Promise.all([linesChanged(git, shared, had), linesChanged(git, commit, tree)]);
  // A file that the target has renamed has its lines under the new name.
  const moved = new Set(await changedFiles(git, had, commit, '--diff-filter=D'));
  const kept = [...before].filter(([path]) => !moved.has(path));
  return sumBy(kept, ([path, lines]) => Math.max(0, lines - (after.get(path) ?? 0)));
}

/** Whether the commits that the target has `lost` of a merge held a copy of any of the session's work. */
async function losesOwnWork(git: Git, merge: TargetMerge, lost: Graph): Promise<boolean> {
  const parents = [...lost.values()].flat().filter((commit) => !lost.has(commit));
  const [copied = 0, ...kept] = await mapAsync([merge.commit, ...parents], (each) => linesCopied(git, each, merge.had));
  return copied > Math.max(0, ...kept);
}

/**
 * The merged commits that the target has lost since. One that also holds the session's own work, because that had
 * landed and was then taken back, is passed over: better to show too much than to hide work.
 */
export async function droppedTargetMerges(
  git: Git,
  merges: TargetMerge[],
  known: string[],
  landedAs: string[],
): Promise<string[]> {
  const taken = merges.map(({ commit }) => commit);
  const unknown = await graphOf(git, taken, known);
  const lost: string[] = [];
  for (const merge of merges.filter(({ commit }) => unknown.has(commit))) {
    const { commit, had } = merge;
    const others = [...known, ...lost];
    const [all, fresh] = await Promise.all([graphOf(git, [commit], others), graphOf(git, [commit], [...others, had])]);
    const hasOwnCommits = all.size > fresh.size || landedAs.some((own) => all.has(own));
    if (!hasOwnCommits && !(await losesOwnWork(git, merge, all))) lost.push(commit);
  }
  return lost;
}
