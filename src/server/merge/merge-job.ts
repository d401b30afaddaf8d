import type { Settings } from '../../config/settings.ts';
import type { MergeOptions } from '../../protocol/methods/landing.ts';
import type { CommitHooks } from '../../worktree/git-hooks/git-hooks.ts';
import type { CommittedWork } from '../../worktree/merge/commit-work.ts';
import type { Repository } from '../../worktree/repository.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import type { MessagesOf } from '../branch/messages.ts';
import type { Caller } from '../rpc/caller.ts';

/** What a merge keeps from one stack to the next. */
export interface Progress {
  /** How often someone else has moved the target first. */
  overtaken: number;
  /** The work as it was in its first stack, so that hooks see it once. */
  gathered?: {
    worktree: Worktree;
    work: CommittedWork;
    hooks: CommitHooks;
    /** The count of undos by then. */
    undone: number;
    /** The ids of the rewinds and reverts by then. */
    actions: string[];
  };
  /** Of the commit that has been made for it, and the last one that the user was told. */
  subject?: string;
  toldSubject?: string;
  /** What a check printed when it failed once, and then passed. */
  flakyOutput?: string[];
}

/** How a check failed. */
export interface Setback {
  /** That of the failed run alone. */
  output: string[];
  targetFails?: boolean;
}

/** One session's merge, as the queue hands it over. If it neither fails nor lands, it waits for the next stack. */
export interface MergeJob {
  caller: Caller;
  /** The caller's, for the many short git commands that change nothing of the user's. */
  quick: Repository;
  /** The session's id. */
  session: string;
  /** The id of the queue's item. */
  item: string;
  options: MergeOptions;
  messagesOf: MessagesOf;
  progress: Progress;
  /** Sets it aside. */
  fail(error: unknown, how?: Setback): void;
}

/** One try at landing some merges together. */
export interface Round {
  jobs: MergeJob[];
  /** The first job's. The others' have the same environment. */
  caller: Caller;
  /** As they were when the user asked, so that a session which lands cannot change the check for the next. */
  settings: Settings;
  /** Fires when any job is cancelled. It is heeded until the target starts to move. */
  signal: AbortSignal;
  /** How many merges have been taken back or reverted, which spoils any that is being built. */
  countUndone(): number;
  /** Says what is taking the time, as in "checking". */
  begin(jobs: MergeJob[], step: string | null): void;
  print(jobs: MergeJob[], text: string): void;
}
