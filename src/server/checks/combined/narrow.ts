// The searches behind a failed check. Each question may cost a whole run of the check, so they ask few.

/** The first of `passing + 1` to `failing` that fails, by halving. Neither end is asked about. */
async function bisect(passing: number, failing: number, fails: (at: number) => Promise<boolean>): Promise<number> {
  if (failing - passing <= 1) return failing;
  const middle = Math.floor((passing + failing) / 2);
  return (await fails(middle)) ? bisect(passing, middle, fails) : bisect(middle, failing, fails);
}

/**
 * Of items that fail together, a set that fails and passes without any one of its members, in the order given.
 * The empty set must pass. `fails` may be asked the same thing twice.
 */
export async function smallestFailing<T>(items: T[], fails: (set: T[]) => Promise<boolean>): Promise<T[]> {
  let [suspects, needed] = [items, [] as T[]];
  // The shortest run of suspects that fails ends with one that is needed.
  do {
    const count = await bisect(0, suspects.length, (at) => fails([...suspects.slice(0, at), ...needed]));
    needed = [...suspects.slice(count - 1, count), ...needed];
    suspects = suspects.slice(0, count - 1);
  } while (suspects.length > 0 && !(await fails(needed)));

  // One session may mend what another breaks, so halving alone proves nothing about the smaller sets.
  for (const spare of needed.length > 1 ? needed : []) {
    const rest = needed.filter((item) => item !== spare);
    if (await fails(rest)) return smallestFailing(rest, fails);
  }
  return needed;
}

/**
 * Of states in the order of time, the last of which fails, one that fails where the one before it does not.
 * It looks back from the end in growing steps, since an early state may have failed for a reason that is long mended.
 */
export async function failingSince<T>(states: T[], fails: (state: T) => Promise<boolean>): Promise<T> {
  const failsAt = (at: number): Promise<boolean> => fails(states[at] as T);
  let [failing, step] = [states.length - 1, 1];
  while (failing - step >= 0 && (await failsAt(failing - step))) [failing, step] = [failing - step, step * 2];
  return states[await bisect(Math.max(failing - step, -1), failing, failsAt)] as T;
}
