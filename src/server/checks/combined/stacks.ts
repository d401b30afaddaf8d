import { groupBy, uniq } from 'es-toolkit';
import type { Worktree } from '../../../worktree/store/records.ts';

type Placed = { worktree: Pick<Worktree, 'branch' | 'target'> };

/** Those of `all` whose branches it is stacked on, the lowest first, and then itself. */
export function withBases<T extends Placed>(item: T, all: T[]): T[] {
  const others = all.filter((each) => each !== item);
  const base = others.find(({ worktree }) => worktree.branch === item.worktree.target);
  return [...(base ? withBases(base, others) : []), item];
}

/** Some of `all`, each after those that it is stacked on. */
export function completed<T extends Placed>(some: T[], all: T[]): T[] {
  return uniq(some.flatMap((item) => withBases(item, all)));
}

/**
 * Sorts sessions into those whose work would end up on one branch, each set in the order of landing. One that
 * `standsAlone` is an alternative to others, so it shares a stack only with what it is stacked on, or under.
 */
export function stacksOf<T extends Placed>(all: T[], standsAlone: (item: T) => boolean): T[][] {
  const keyOf = (item: T): string => {
    const line = withBases(item, all);
    const alone = line.find(standsAlone);
    return JSON.stringify([line[0]?.worktree.target, alone?.worktree.branch]);
  };
  return Object.values(groupBy(all, keyOf)).map((stack) => completed(stack, all));
}
