import { setMaxListeners } from 'node:events';
import { isEqual } from 'es-toolkit';
import type { Queue } from '../../base/queue.ts';
import type { Settings } from '../../config/settings.ts';
import type { Git } from '../../git/git.ts';
import type { MergeResult, QueueItem } from '../../protocol/methods/landing.ts';
import { parentAmong } from '../../worktree/children/parent.ts';
import type { MoveHook } from '../../worktree/merge/move-target.ts';
import type { MessagesOf } from '../branch/messages.ts';
import type { ProgramOutput } from '../checks/run-program.ts';
import { type Caller, cancelledBy } from '../rpc/caller.ts';
import type { MergeServices } from './clean-up.ts';
import { lineUp } from './line-up.ts';
import type { MergeJob, Progress, Round, Setback } from './merge-job.ts';
import { type AfterMerge, mergeStack } from './merger.ts';

/** The items that were asked for together. */
export interface Batch {
  caller: Caller;
  settings: Promise<Settings>;
  /** Those, once they have been read. */
  known?: Settings;
  messagesOf: MessagesOf;
  /** Has a pool of shells until the batch has ended. */
  quickGit: Git;
  /** A session is cleaned up while the next takes its turn. They still end in order. */
  endings: Queue;
}

/** An item that has yet to end. */
export interface Pending {
  item: QueueItem;
  batch: Batch;
  aborter: AbortController;
  output: ProgramOutput;
  progress: Progress;
  /** Cancels the stack that it is in. */
  round?: AbortController;
  end(): void;
}

/** What must be the same for two merges to share a check and a move. */
function termsOf({ batch: { caller, known }, item }: Pending): unknown {
  return [caller.env, caller.repository.asker, known, !item.options.noCheck];
}

export function nextStack({ sessions, repository }: MergeServices, waiting: Pending[]): Pending[] {
  const places = waiting.map((pending) => {
    const { session, name, options } = pending.item;
    const worktree = sessions.find(session ?? name)?.worktree;
    const follows = options.into === undefined;
    const isChild = follows && !!worktree && !!parentAmong(repository.store.worktrees, worktree);
    const target = options.into ?? worktree?.target ?? undefined;
    return { pending, branch: worktree?.branch, target, follows, isAlone: isChild || !!options.each };
  });
  const stack = lineUp(places, (one, other) => isEqual(termsOf(one.pending), termsOf(other.pending)));
  return stack.map(({ pending }) => pending);
}

/** The queue, as a round sees it. */
interface Host extends Pick<Round, 'countUndone'> {
  begin(stack: Pending[], step: string | null): void;
  print(stack: Pending[], text: string): void;
  fail(pending: Pending, error: unknown, how?: Setback): void;
}

interface RoundResult {
  signal: AbortSignal;
  runHook?: MoveHook;
  landed: { pending: Pending; cleanUp(): Promise<MergeResult> }[];
  /** Those that have neither failed nor landed. */
  rest: Pending[];
}

/** Hands a stack to the merger. To cancel one of its merges ends the round, and fails none of the others. */
export async function runRound(
  services: MergeServices,
  stack: Pending[],
  settings: Settings,
  host: Host,
): Promise<RoundResult> {
  const aborter = new AbortController();
  const { signal } = aborter;
  setMaxListeners(0, signal);
  const open = new Map<MergeJob, Pending>();
  for (const pending of stack) {
    const { item, batch, progress } = pending;
    const job: MergeJob = {
      caller: cancelledBy(batch.caller, signal),
      quick: { ...batch.caller.repository, git: batch.quickGit, signal },
      session: item.session ?? item.name,
      item: item.id,
      options: item.options,
      messagesOf: batch.messagesOf,
      progress,
      fail(error, how) {
        if (!signal.aborted && open.delete(job)) host.fail(pending, error, how);
      },
    };
    open.set(job, pending);
    pending.round = aborter;
  }
  const jobs = [...open.keys()];
  if (!jobs[0]) return { signal, landed: [], rest: [] };
  const among = (some: MergeJob[]): Pending[] => some.flatMap((job) => open.get(job) ?? []);
  const after = await mergeStack(services, {
    ...{ jobs, caller: jobs[0].caller, settings, signal, countUndone: host.countUndone },
    begin: (some, step) => host.begin(among(some), step),
    print: (some, text) => host.print(among(some), text),
  }).catch((error: unknown): AfterMerge => {
    for (const job of jobs) job.fail(error);
    return { landed: [] };
  });
  const landed = after.landed.flatMap(({ job, cleanUp }) => among([job]).map((pending) => ({ pending, cleanUp })));
  for (const { job } of after.landed) open.delete(job);
  return { signal, runHook: after.runHook, landed, rest: [...open.values()] };
}
