// What the next project server needs, to go on following a program's run. A later build may read it.

import type { Isolation, PreparedLaunch, Profile } from '../../agents/profile.ts';
import type { SavedTracker, StateReading } from '../../agents/state.ts';
import type { Environment } from '../../base/environment.ts';
import type { SessionRecord } from '../sessions/records.ts';
import type { HeardHooks } from './hook-listener.ts';
import type { Recipient } from './submit.ts';
import type { SavedTurns } from './turns.ts';

/** How one run of a session's program was started. */
export interface Launched extends Pick<PreparedLaunch, 'withoutHooks' | 'ready' | 'typedPrompt'> {
  profile: Profile;
  isolation?: Pick<Isolation, 'text' | 'worktree' | 'mainCheckout'>;
  /** Unset on a host. */
  cwd?: string;
  env: Environment;
  promptArgs: string[];
  /** What those carry, where that is known. */
  prompt?: string;
  isHeadless: boolean;
  /** It was asked for its plan mode. */
  plans?: boolean;
  /** The agent waits for this at each of its hooks. */
  atEachHook?(): Promise<void>;
}

/** The parts of a session's record that its program's signs change. */
export const LEARNED = ['conversation', 'forkOf', 'hasConversed', 'pendingArgs', 'model', 'plan'] as const;

/** What is known of a run, beside what its tracker and its hooks know. */
export interface Known {
  startedAt: number;
  reading?: StateReading;
  changes: number;
  changedAt: number;
  inBox: Recipient['inBox'];
  /** It has a prompt that it has not yet taken up. */
  owesPrompt: boolean;
  /** It counts as idle only once its screen looks ready. */
  awaitsReady: boolean;
  /** The first prompt, until an Enter has followed it or it is given up. */
  toType?: string;
  /** Its mode is ours to set: it has had no turn, and no one else has had the chance to switch it. */
  owesPlan?: boolean;
  /** Why it has not begun: its plan mode did not come on, or its first prompt was not submitted. */
  setback?: 'plan' | 'prompt';
  /** What its screen asks about a finished plan. */
  planQuestion?: string;
  /** It has been ready for the prompt that a rewind dropped. */
  hasOffered?: boolean;
  /** The job of a shell that last reported a status. */
  reporter?: number;
  /** The number of the last signal that all this takes account of. */
  signal: number;
}

export interface WatchNotes {
  saved: {
    known: Known;
    tracker: SavedTracker;
    hooks: HeardHooks;
    turns?: SavedTurns;
    learned: Pick<SessionRecord, (typeof LEARNED)[number]>;
  };
}
