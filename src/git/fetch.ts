import { uniq } from 'es-toolkit';
import { nonEmptyLines } from '../base/text.ts';
import { NEVER_ASK } from '../os/askpass.ts';
import type { Git, GitResult } from './git.ts';
import { branchRef } from './refs.ts';
import { Remotes, USUAL_REMOTES } from './remotes.ts';
import { tipsOf } from './target.ts';

const FETCH_LIMIT_MS = 20_000;
const TICK_MS = 250;

interface FetchOptions {
  target: string | null;
  /** What the user asked to start from. */
  from?: string;
  signal: AbortSignal;
  /** The time that the user takes over a password does not count. */
  isAsking(): boolean;
}

/** Brings up to date the remote branches that a session could start from. Returns why it could not, if so. */
export async function fetchStart(git: Git, order: FetchOptions): Promise<string | undefined> {
  const { target, from, signal, isAsking } = order;
  const remotes = await Remotes.read(git);
  const named = from === undefined ? undefined : remotes.split(from);
  const sources = [named?.remote, remotes.sourceOf(from ?? target), remotes.sourceOf(target)];
  const wanted = uniq(sources).filter((remote) => remote !== undefined);
  if (wanted.length === 0) return 'there is no remote that it is known to come from';

  const limit = new AbortController();
  let leftMs = FETCH_LIMIT_MS;
  const clock = setInterval(() => {
    if (!isAsking()) leftMs -= TICK_MS;
    if (leftMs <= 0 || signal.aborted) limit.abort();
  }, TICK_MS);
  const options = { runsHooks: true, signal: limit.signal };
  // The server has no /dev/tty, on which git would ask last.
  const fetch = (...what: string[]): Promise<GitResult> =>
    git.with({ GIT_TERMINAL_PROMPT: '0' }).attempt(['fetch', '--quiet', '--no-auto-gc', '--', ...what], options);
  try {
    for (const remote of wanted) {
      const { exitCode, stderr } = await fetch(remote);
      signal.throwIfAborted();
      if (limit.signal.aborted) return `${remote} did not answer within ${FETCH_LIMIT_MS / 1000} s`;
      if (exitCode !== 0) return nonEmptyLines(stderr)[0] ?? 'git fetch failed';
      // It is not worth a second password.
      await git.with(NEVER_ASK).attempt(['remote', 'set-head', '--auto', '--', remote], options);
    }
    const branch = named?.branch ?? from;
    if (branch === undefined || (await git.ask(['check-ref-format', branchRef(branch)])) === undefined)
      return undefined;
    // A clone of one branch fetches no other unless asked by name, and in a fork the branch may be on either remote.
    const others = USUAL_REMOTES.filter((remote) => remotes.names.includes(remote) && !wanted.includes(remote));
    const isFound = !named && ((await git.commitOf(branch)) || (await tipsOf(git, branch)).remote);
    const unasked = (named ? [named.remote] : wanted).filter((remote) => !remotes.fetchesAll(remote));
    for (const remote of [...unasked, ...(named || isFound ? [] : others)])
      if ((await fetch(remote, `+${branchRef(branch)}:refs/remotes/${remote}/${branch}`)).exitCode === 0)
        return undefined;
    // Git fetches a tag unasked only if it is on a branch.
    if (!named && !isFound) await fetch(wanted[0] ?? '', 'tag', branch);
    return undefined;
  } finally {
    clearInterval(clock);
  }
}
