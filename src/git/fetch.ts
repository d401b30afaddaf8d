import { NEVER_ASK } from '../base/prompts.ts';
import { nonEmptyLines } from '../base/text.ts';
import type { Git } from './git.ts';

const FETCH_LIMIT_MS = 20_000;
const TICK_MS = 250;

/**
 * Brings origin's branches up to date, and which of them is its default. Returns why it could not, if so. The time
 * that the user takes over a password does not count.
 */
export async function fetchOrigin(git: Git, isAsking: () => boolean): Promise<string | undefined> {
  const limit = new AbortController();
  let leftMs = FETCH_LIMIT_MS;
  const clock = setInterval(() => {
    if (!isAsking()) leftMs -= TICK_MS;
    if (leftMs <= 0) limit.abort();
  }, TICK_MS);
  try {
    const options = { runsHooks: true, signal: limit.signal };
    // The server has no /dev/tty, on which git would ask last.
    const fetcher = git.with({ GIT_TERMINAL_PROMPT: '0' });
    const { exitCode, stderr } = await fetcher.attempt(['fetch', '--quiet', '--no-auto-gc', 'origin'], options);
    if (limit.signal.aborted) return `origin did not answer within ${FETCH_LIMIT_MS / 1000} s`;
    if (exitCode !== 0) return nonEmptyLines(stderr)[0] ?? 'git fetch failed';
    // It is not worth a second password.
    await git.with(NEVER_ASK).attempt(['remote', 'set-head', 'origin', '--auto'], options);
    return undefined;
  } finally {
    clearInterval(clock);
  }
}
