import type { Git } from './git.ts';

/** Each commit's parents, newest first. */
export type Graph = Map<string, string[]>;

export async function graphOf(git: Git, tips: string[], not: string[]): Promise<Graph> {
  const input = [...tips, ...not.map((commit) => `^${commit}`)].map((line) => `${line}\n`).join('');
  const rows = await git.lines(['rev-list', '--parents', '--topo-order', '--ignore-missing', '--stdin'], { input });
  return new Map(rows.map((row) => row.split(' ')).map(([commit = '', ...parents]) => [commit, parents]));
}
