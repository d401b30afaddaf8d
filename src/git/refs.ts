import { asOnDisk } from '../base/spelling.ts';
import type { Git } from './git.ts';

/** Always the full name: a tag of the same name would win over a short one. */
export function branchRef(branch: string): string {
  return `refs/heads/${branch}`;
}

export function branchOf(ref: string | undefined): string | null {
  return ref?.startsWith('refs/heads/') ? ref.slice('refs/heads/'.length) : null;
}

export async function currentBranch(git: Git): Promise<string | null> {
  return branchOf(await git.ask(['symbolic-ref', '--quiet', 'HEAD']));
}

export async function listBranches(git: Git): Promise<string[]> {
  return git.lines(['for-each-ref', '--format=%(refname:strip=2)', 'refs/heads']);
}

export interface TargetTips {
  local?: string;
  /** The branch's upstream, else its namesake on origin. */
  remote?: { name: string; commit: string };
}

export async function tipsOf(git: Git, branch: string | null): Promise<TargetTips> {
  if (branch === null) return {};
  const read = async (...refs: string[]): Promise<string[][]> =>
    (await git.lines(['for-each-ref', '--format=%(refname) %(objectname) %(upstream)', ...refs])).map((line) =>
      line.split(' '),
    );
  const onOrigin = `refs/remotes/origin/${branch}`;
  const rows = await read(branchRef(branch), onOrigin);
  const [, local, upstream] = rows.find(([ref]) => ref === branchRef(branch)) ?? [];
  const remoteRef = upstream?.startsWith('refs/remotes/') ? upstream : onOrigin;
  const commit = (remoteRef === onOrigin ? rows : await read(remoteRef)).find(([ref]) => ref === remoteRef)?.[1];
  return { local, remote: commit ? { name: remoteRef.slice('refs/remotes/'.length), commit } : undefined };
}

/** The commits whose history is not a session's own work. */
export function landedCommits({ local, remote }: TargetTips, base: string): string[] {
  const tips = [local, remote?.commit].filter((commit) => commit !== undefined);
  return tips.length > 0 ? tips : [base];
}

/** Those that `git gc` has left. One that it took was in no branch's history. */
export async function surviving(git: Git, commits: string[]): Promise<string[]> {
  return commits.length === 0 ? [] : git.lines(['rev-list', '--no-walk', '--ignore-missing', ...commits, '--']);
}

export interface Checkout {
  path: string;
  branch: string | null;
}

/** The main checkout and every linked worktree, ours or not. */
export async function listCheckouts(git: Git): Promise<Checkout[]> {
  const output = await git.run(['worktree', 'list', '--porcelain', '-z']);
  const entries = output.split('\0\0').filter((entry) => entry !== '');
  const checkouts = entries.map(async (entry, index) => {
    const field = (name: string): string | undefined =>
      entry
        .split('\0')
        .find((line) => line.startsWith(`${name} `))
        ?.slice(name.length + 1);
    // For a submodule, git gives its git folder as the main checkout.
    return { path: index === 0 ? git.cwd : await asOnDisk(field('worktree') ?? ''), branch: branchOf(field('branch')) };
  });
  return Promise.all(checkouts);
}
