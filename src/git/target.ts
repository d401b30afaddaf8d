import { uniq } from 'es-toolkit';
import { syntheticCommit } from './commits.ts';
import type { Git } from './git.ts';
import { branchOf, branchRef, currentBranch, REMOTES, trackingRef } from './refs.ts';
import { USUAL_REMOTES, usualAmong } from './remotes.ts';
import { mergeTrees } from './trees.ts';

interface Tips {
  local?: string;
  /** The branch that this is only another name for, as master may be for main. */
  standsFor?: string;
  /** The branch's upstream, else its namesake on the usual remote. `name` is as in "origin/main". */
  remote?: { name: string; commit: string };
}

/** `chosen` is the remote to look on first, for a branch that has no upstream. */
export async function tipsOf(git: Git, branch: string | null, chosen?: string): Promise<Tips> {
  if (branch === null) return {};
  const format = '--format=%(refname) %(objectname) %(upstream) %(symref)';
  const rows = await git.rows(['for-each-ref', format, branchRef(branch), `${REMOTES}*/${branch}`]);
  const [, local, upstream, symref] = rows.find(([ref]) => ref === branchRef(branch)) ?? [];
  const remoteRefs = rows.map(([ref = '']) => ref).filter((ref) => ref.startsWith(REMOTES));
  const having = remoteRefs.map((ref) => ref.slice(REMOTES.length, -branch.length - 1));
  const namesake = async (): Promise<string | undefined> => {
    const named = [chosen, USUAL_REMOTES[0]].find((each) => each !== undefined && having.includes(each));
    // A colleague's remote may have a branch of the same name, which says nothing of the user's.
    const remote = named ?? usualAmong(local && having.length > 0 ? await git.lines(['remote']) : having);
    return remote && having.includes(remote) ? trackingRef(remote, branch) : undefined;
  };
  const ref = upstream?.startsWith(REMOTES) ? upstream : await namesake();
  const commit = ref && (rows.find(([name]) => name === ref)?.[1] ?? (await git.commitOf(ref)));
  return {
    local,
    standsFor: branchOf(symref) ?? undefined,
    remote: ref && commit ? { name: ref.slice(REMOTES.length), commit } : undefined,
  };
}

export function commitsOf({ local, remote }: Tips): string[] {
  return uniq([local, remote?.commit]).filter((commit) => commit !== undefined);
}

/** Where a branch stands, here and on its remote. */
export async function tipCommits(git: Git, branch: string | null, chosen?: string): Promise<string[]> {
  return commitsOf(await tipsOf(git, branch, chosen));
}

/** Where work merges, unless it started from another branch. */
export async function projectTarget(git: Git, setting?: string): Promise<string | null> {
  if (setting !== undefined) return setting;
  // This leaves out a remote's HEAD that dangles, as it does after the remote renames its default branch.
  const format = '--format=%(HEAD)%00%(refname)%00%(symref)';
  const rows = await git.rows(['for-each-ref', format, 'refs/heads', `${REMOTES}*/HEAD`], '\0');
  const defaults = new Map<string, string>();
  for (const [, ref = '', leadsTo = ''] of rows) {
    const folder = ref.slice(0, -'HEAD'.length);
    if (ref.startsWith(REMOTES) && leadsTo)
      defaults.set(folder.slice(REMOTES.length, -1), leadsTo.slice(folder.length));
  }
  // It also leaves out a branch with no commits.
  const checkedOut = branchOf(rows.find(([mark]) => mark === '*')?.[1]);
  return defaults.get(usualAmong([...defaults.keys()]) ?? '') ?? checkedOut ?? currentBranch(git);
}

/** A target branch at one moment, as one session should see it. */
export interface Target extends Tips {
  name: string;
  /** What a merge moves on from: the local branch's tip, or the remote's where there is no local one yet. */
  commit: string;
  /** The remote branch's tip, if it has commits that the local one lacks, and that the user has not taken off. */
  upstream?: string;
  /** In its place, a tip whose commits must not come along with a session. */
  withdrawn?: string;
  /** Has all that the target has, here and on its remote. Every view compares with it. It may be synthetic. */
  now: string;
  /** Why `now` lacks the remote's commits, though they belong to the target. */
  trouble?: string;
  /** Where `commit` is yet to land: the sessions' commits that it holds under other ids. */
  unlanded?: Copy[];
}

/** Commits from `first` to `last` that have landed under other ids, the last of which is `after`. */
export type Copy = Record<'first' | 'last' | 'after', string>;

interface TargetOptions {
  name: string;
  /** The remote that the session started from. */
  remote?: string;
  /** The local branch's tip when the session last took commits from the target. */
  localWas?: string;
}

/** A topic branch that was made from origin/main has that as its upstream, but it is the local main that follows it. */
async function isOthersUpstream(git: Git, name: string, upstream: string): Promise<boolean> {
  const there = upstream.slice(upstream.indexOf('/') + 1);
  return !upstream.endsWith(`/${name}`) && (await git.commitOf(branchRef(there))) !== undefined;
}

/** Undefined if there is no such branch, here or on a remote. */
export async function targetNow(git: Git, options: TargetOptions): Promise<Target | undefined> {
  const { local, remote, standsFor } = await tipsOf(git, options.name, options.remote);
  if (standsFor) return targetNow(git, { ...options, name: standsFor });
  const commit = local ?? remote?.commit;
  return commit ? targetAt(git, { name: options.name, local, remote, commit }, options.localWas) : undefined;
}

/** Works out how a branch that stands at `commit` relates to its remote branch. */
export async function targetAt(
  git: Git,
  { name, local, remote, commit }: Pick<Target, 'name' | 'local' | 'remote' | 'commit'>,
  localWas?: string,
): Promise<Target> {
  const target = { name, local, remote, commit, now: commit };
  if (!remote || remote.commit === commit) return target;
  const upstream = remote.commit;
  const shared = await git.ask(['merge-base', commit, upstream]);
  const hasLost = async (args: string[]): Promise<boolean> => {
    const had = (await git.attempt(['merge-base', ...args, upstream])).stdout.trim();
    return had !== '' && had !== shared && !(await git.isAncestor(had, commit));
  };
  if (shared === upstream) return target;
  // A commit that the user took off the branch is still on the remote until they force a push.
  if (localWas && localWas !== commit && (await hasLost([localWas]))) return { ...target, withdrawn: upstream };
  if (await isOthersUpstream(git, name, remote.name)) return { ...target, upstream };
  if (shared === commit) return { ...target, upstream, now: upstream };
  if (await hasLost(['--fork-point', branchRef(name)])) return { ...target, upstream };
  if (!shared)
    return { ...target, withdrawn: upstream, trouble: `${name} and ${remote.name} share no history in this clone` };
  const { tree, conflicts } = await mergeTrees(git, commit, upstream);
  if (conflicts) return { ...target, upstream, trouble: `${name} conflicts with ${remote.name}` };
  return { ...target, upstream, now: await syntheticCommit(git, tree, [commit, upstream]) };
}

/** The real commits that `now` stands for. */
export function partsOf({ commit, upstream, now }: Target): string[] {
  return upstream && now !== commit && now !== upstream ? [commit, upstream] : [now];
}
