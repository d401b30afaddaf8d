/** Where a waiting merge comes from and goes to. It has neither if its session is unknown or cannot be merged. */
export interface Place {
  branch?: string;
  target?: string;
  /** It lands in no stack. */
  isAlone: boolean;
  /** If the session that it is stacked on lands, it goes where that went. */
  follows: boolean;
}

/**
 * The waiting merges that land together with the first one: those into the same branch, and those stacked on any of
 * these. None overtakes a merge that has to do with its branches.
 */
export function lineUp<T extends Place>([first, ...rest]: T[], canShare: (one: T, other: T) => boolean): T[] {
  if (!first) return [];
  if (first.isAlone || !first.target) return [first];
  const stack = [first];
  const [stacked, passedOver] = [new Set([first.branch]), new Set<string | undefined>()];
  for (const place of rest) {
    const { branch, target, isAlone, follows } = place;
    const isHeldUp = stacked.has(branch) || [branch, target, first.target].some((name) => passedOver.has(name));
    const belongs = target === first.target || (follows && stacked.has(target));
    // It will be refused, which need not wait for a check.
    if (!branch || !target) stack.push(place);
    else if (belongs && !isAlone && !isHeldUp && canShare(first, place)) {
      stack.push(place);
      stacked.add(branch);
    } else passedOver.add(branch).add(target);
  }
  return stack;
}
