import { type Git, lineInput } from './git.ts';

/** Each commit's parents, newest first. */
export type Graph = Map<string, string[]>;

export async function graphOf(git: Git, tips: string[], not: string[]): Promise<Graph> {
  const input = lineInput([...tips, ...not.map((commit) => `^${commit}`)]);
  const rows = await git.rows(['rev-list', '--parents', '--topo-order', '--ignore-missing', '--stdin'], ' ', input);
  return new Map(rows.map(([commit = '', ...parents]) => [commit, parents]));
}

/** `range` is as `git rev-list` takes it. */
export async function countCommits(git: Git, ...range: string[]): Promise<number> {
  return Number(await git.run(['rev-list', '--count', ...range, '--']));
}
