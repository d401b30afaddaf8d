/** `npm run stress` runs these tests at full length, from a new seed. `test:machine` runs them briefly, from a fixed one. */
export const isFull = process.env.SPINNEY_STRESS === 'full';

/** Put it in a test's name, so that `SEED=N npm run stress` can repeat a failure. */
export const seed = Number(process.env.SEED ?? (isFull ? Date.now() % 1e9 : 1));
if (!Number.isSafeInteger(seed)) throw new Error('SEED takes a whole number. For example: SEED=7 npm run stress');
