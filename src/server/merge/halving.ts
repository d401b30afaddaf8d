/** Why a stack is being tried at some height. */
export type Purpose = 'top' | 'halving' | 'repeat' | 'target';

export interface Finding<Failure> {
  /** How many layers may land. Unless that is none, they have passed together. */
  passed: number;
  /** How the next layer fails on top of those, or else how the target fails by itself. */
  failure?: Failure;
  targetFails?: boolean;
  /** A failure that did not repeat. */
  flaky?: Failure;
}

/**
 * Finds the lowest layer of a stack that fails. `trial` checks the target with that many layers on it. A layer is
 * blamed only if it fails twice, on top of something that passes.
 */
export async function halve<Failure>(
  height: number,
  trial: (layers: number, purpose: Purpose) => Promise<Failure | undefined>,
): Promise<Finding<Failure>> {
  /** The lowest is last. */
  const failing: { layers: number; failure: Failure }[] = [];
  const found: Finding<Failure> = { passed: 0 };
  const probe = async (layers: number, purpose: Purpose): Promise<void> => {
    const failure = await trial(layers, purpose);
    if (failure) failing.push({ layers, failure });
    else found.passed = layers;
  };

  await probe(height, 'top');
  for (let lowest = failing.at(-1); lowest; lowest = failing.at(-1)) {
    if (lowest.layers > found.passed + 1) {
      await probe(Math.floor((found.passed + lowest.layers) / 2), 'halving');
      continue;
    }
    const failure = await trial(lowest.layers, 'repeat');
    if (failure) {
      const ofTarget = found.passed === 0 ? await trial(0, 'target') : undefined;
      return ofTarget ? { ...found, failure: ofTarget, targetFails: true } : { ...found, failure };
    }
    failing.pop();
    Object.assign(found, { passed: lowest.layers, flaky: lowest.failure });
  }
  return found;
}
