import { uniq } from 'es-toolkit';
import { newId } from '../base/ids.ts';
import { nonEmptyLines } from '../base/text.ts';
import { NEVER_ASK } from '../os/askpass.ts';
import type { Git, GitOptions } from './git.ts';
import { branchOf, branchRef, trackingRef } from './refs.ts';
import { Remotes, USUAL_REMOTES } from './remotes.ts';
import { tipsOf } from './target.ts';

const FETCH_LIMIT_MS = 20_000;
const TICK_MS = 250;
/** The exit code of `git ls-remote`. */
const NO_SUCH_REF = 2;
const ONLY_THAT_REF = ['--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--no-prune'];

interface FetchOptions extends Patience {
  target: string | null;
  /** What the user asked to start from. */
  from?: string;
}

/** Says when to give up on a fetch. */
export interface Patience {
  signal: AbortSignal;
  /** The time that the user takes over a password does not count. */
  isAsking(): boolean;
}

/** Returns why it failed, if it did. */
type Fetch = (remote: string, refspec?: string[], options?: string[]) => Promise<string | undefined>;

/** All of a job's fetches share one time limit. */
async function withFetch<T>(
  git: Git,
  { signal, isAsking }: Patience,
  job: (fetch: Fetch, limited: GitOptions) => Promise<T>,
): Promise<T> {
  const limit = new AbortController();
  let leftMs = FETCH_LIMIT_MS;
  const clock = setInterval(() => {
    if (!isAsking()) leftMs -= TICK_MS;
    if (leftMs <= 0 || signal.aborted) limit.abort();
  }, TICK_MS);
  const limited = { runsHooks: true, signal: limit.signal };
  const fetch: Fetch = async (remote, refspec = [], options = []) => {
    const args = ['fetch', '--quiet', '--no-auto-gc', ...options, '--', remote, ...refspec];
    // The server has no /dev/tty, on which git would ask last.
    const { exitCode, stderr } = await git.with({ GIT_TERMINAL_PROMPT: '0' }).attempt(args, limited);
    signal.throwIfAborted();
    if (exitCode === 0) return undefined;
    if (limit.signal.aborted) return `${remote} did not answer within ${FETCH_LIMIT_MS / 1000} s`;
    return nonEmptyLines(stderr)[0] ?? 'git fetch failed';
  };
  return job(fetch, limited).finally(() => clearInterval(clock));
}

/** Where a ref stands on a remote, which may be a URL. A named remote's branch is also brought up to date here. */
export function fetchTip(
  git: Git,
  { remote, ref }: { remote: string; ref: string },
  patience: Patience,
): Promise<{ commit: string } | { whyNot: string }> {
  return withFetch(git, patience, async (fetch) => {
    const branch = (await git.lines(['remote'])).includes(remote) ? branchOf(ref) : null;
    // FETCH_HEAD is the user's, and any other fetch would overwrite it.
    const into = branch ? trackingRef(remote, branch) : `refs/spinney-fetch/${newId()}`;
    const whyNot = await fetch(remote, [`+${ref}:${into}`], ONLY_THAT_REF);
    if (whyNot) return { whyNot };
    const commit = await git.idOf(into);
    if (!branch) await git.run(['update-ref', '-d', into]);
    return { commit };
  });
}

/** Brings up to date the remote branches that a session could start from. Returns why it could not, if so. */
export async function fetchStart(git: Git, order: FetchOptions): Promise<string | undefined> {
  const { target, from } = order;
  const remotes = await Remotes.read(git);
  const named = from === undefined ? undefined : remotes.split(from);
  const sources = [named?.remote, remotes.sourceOf(from ?? target), remotes.sourceOf(target)];
  const wanted = uniq(sources).filter((remote) => remote !== undefined);
  if (wanted.length === 0) return 'there is no remote that it is known to come from';

  return withFetch(git, order, async (fetch, limited) => {
    for (const remote of wanted) {
      const whyNot = await fetch(remote);
      if (whyNot) return whyNot;
      // It is not worth a second password.
      await git.with(NEVER_ASK).attempt(['remote', 'set-head', '--auto', '--', remote], limited);
    }
    const branch = named?.branch ?? from;
    if (branch === undefined || (await git.ask(['check-ref-format', branchRef(branch)])) === undefined)
      return undefined;
    // A clone of one branch fetches no other unless asked by name, and in a fork the branch may be on either remote.
    const others = USUAL_REMOTES.filter((remote) => remotes.names.includes(remote) && !wanted.includes(remote));
    const isFound = !named && ((await git.commitOf(branch)) || (await tipsOf(git, branch)).remote);
    const unasked = (named ? [named.remote] : wanted).filter((remote) => !remotes.fetchesAll(remote));
    for (const remote of [...unasked, ...(named || isFound ? [] : others)])
      if (!(await fetch(remote, [`+${branchRef(branch)}:${trackingRef(remote, branch)}`]))) return undefined;
    // Git fetches a tag unasked only if it is on a branch.
    if (!named && !isFound) await fetch(wanted[0] ?? '', ['tag', branch]);
    return undefined;
  });
}

/** Fetches a ref without asking for a password. Returns whether the remote answered, even to say that it has no such ref. */
export async function fetchInBackground(
  asking: Git,
  remote: string,
  ref: string,
  signal: AbortSignal,
): Promise<boolean> {
  const git = asking.with(NEVER_ASK);
  const patience = { signal, isAsking: () => false };
  if (!ref.startsWith('refs/') || !(await git.succeeds(['check-ref-format', ref]))) return true;
  if ('commit' in (await fetchTip(git, { remote, ref }, patience))) return true;
  const look = ['ls-remote', '--exit-code', '--', remote, ref];
  return withFetch(git, patience, async (_, limited) => (await git.attempt(look, limited)).exitCode === NO_SUCH_REF);
}
