import * as z from 'zod';
import type { Hosted } from '../host-names.ts';
import type { SessionInfo } from '../sessions.ts';
import { flag, method, session, text } from './declare.ts';
import type { LeftOut } from './review.ts';

/** The end of a turn, where 0 is the session's start, or a checkpoint by its id. */
export const point = { turn: z.int().min(0).optional(), checkpoint: text.optional() };
export type Point = { turn?: number; checkpoint?: string };

export const CHECKPOINT_METHODS = {
  /** `isNew` is false if nothing has changed since the last one, which it then returns. */
  checkpoint: method({ session }).returns<Hosted & CheckpointInfo & { name: string; isNew: boolean }>(),
  checkpoints: method({ session }).returns<Timeline>(),
  /** With no point, to just before the last turn. */
  rewind: method({ session, ...point, filesOnly: flag }).returns<RewindResult>(),
  /** For a worktree whose files were deleted from outside. */
  rebuild: method({ session }).returns<RebuildResult>(),
};

/** `change` is one that no turn made: the user's edit, or a long turn's work so far. The last three come before that action. */
export const CAUSES = ['start', 'turn', 'change', 'manual', 'rewind', 'revert', 'undo'] as const;
export type Cause = (typeof CAUSES)[number];

export interface CheckpointInfo {
  id: string;
  /** The turn that it ends, if any. The session's start is 0. */
  turn: number | null;
  cause: Cause;
  /** What began that turn, where it is known. */
  prompt: string | null;
  time: string;
  /** What its turn changed, or else what changed since the checkpoint before. */
  files: number;
  added: number;
  removed: number;
  /** How many files changed that no diff shows: ignored ones, and those in submodules. */
  others: number;
  /** The checkpoint that those are measured from, unless it has been thinned out. */
  before: string | null;
  /** A rewind has gone back past it. It can still be returned to. */
  dropped: boolean;
  /** What it could not save. */
  leftOut: LeftOut[];
}

export interface Timeline extends Hosted {
  name: string;
  /** Oldest first. */
  checkpoints: CheckpointInfo[];
  /** The turn that is under way, which has no checkpoint yet. */
  working: { turn: number; prompt: string | null; time: string; before: string } | null;
}

export interface RewindResult extends SessionInfo {
  rewind: {
    /** The checkpoint that it is now at, and the last turn that this holds. */
    checkpoint: string;
    turn: number;
    droppedTurns: number[];
    /** The first dropped turn's prompt. */
    prompt: string | null;
    /** `kept` if it was asked to be or could not be cut, and `none` for a program that has none. */
    conversation: 'cut' | 'kept' | 'none';
    /** What was too large to save, and so is still as it was. */
    leftOut: LeftOut[];
    /** Its id in the history. */
    undo: string;
  };
}

export interface RebuildResult extends SessionInfo {
  /** The checkpoint that it was made from, and what that lacked. */
  rebuilt: { checkpoint: string; time: string; leftOut: LeftOut[] };
}
