import type { WorktreeForecast } from './forecaster.ts';

/**
 * First as many as can land without a conflict, chosen by taking each time the one that stands in the way of the
 * fewest. Then the rest. Work that merges into another worktree's branch goes before that branch does.
 */
export function landingOrder(forecasts: WorktreeForecast[]): WorktreeForecast[] {
  const clean: WorktreeForecast[] = [];
  let open = forecasts.filter(({ withTarget }) => withTarget.length === 0);
  while (open.length > 0) {
    const rivals = open.map(({ withOthers }) => open.filter(({ worktree }) => withOthers.has(worktree.id)).length);
    const next = open[rivals.indexOf(Math.min(...rivals))] as WorktreeForecast;
    clean.push(next);
    open = open.filter((other) => other !== next && !next.withOthers.has(other.worktree.id));
  }
  const rest = forecasts.filter((forecast) => !clean.includes(forecast));
  const depthOf = (forecast: WorktreeForecast): number => {
    const chain = new Set([forecast]);
    // A Set's iterator also visits what is added meanwhile, and a cycle adds nothing.
    for (const { worktree } of chain)
      chain.add(forecasts.find((o) => o.worktree.branch === worktree.target) ?? forecast);
    return chain.size;
  };
  return [...clean, ...rest].sort((one, other) => depthOf(other) - depthOf(one));
}
