import { nonEmptyLines } from '../base/text.ts';
import type { Git } from './git.ts';

const FETCH_LIMIT_MS = 20_000;

/** Brings origin's branches up to date, and which of them is its default. Returns why it could not, if so. */
export async function fetchOrigin(git: Git): Promise<string | undefined> {
  // The server has no terminal on which to ask for a password.
  const silent = git.with({ GIT_TERMINAL_PROMPT: '0' });
  const options = { runsHooks: true, signal: AbortSignal.timeout(FETCH_LIMIT_MS) };
  const { exitCode, stderr } = await silent.attempt(['fetch', '--quiet', '--no-auto-gc', 'origin'], options);
  if (options.signal.aborted) return `origin did not answer within ${FETCH_LIMIT_MS / 1000} s`;
  if (exitCode !== 0) return nonEmptyLines(stderr)[0] ?? 'git fetch failed';
  await silent.attempt(['remote', 'set-head', 'origin', '--auto'], options);
  return undefined;
}
