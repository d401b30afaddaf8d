// Which sessions count against `maxWorking`. Doubt means yes, since a task that starts late costs less than a stampede.

import type { SessionState } from '../../protocol/sessions.ts';
import { SETTLE_MS } from '../agents/turns.ts';

/** An agent that has not taken up its prompt by then has finished unseen, or never will begin. */
const FIRST_SIGN_MS = 30_000;

export interface Occupant {
  state: SessionState;
  exitCode: number | null;
  /** A split, or a holder of a subagent's worktree, is `beside` the session that does the work. */
  kind: 'shell' | 'beside' | 'program';
  isInTurn: boolean;
  /** It has been given a prompt that it has yet to take up. */
  owesTurn: boolean;
  /** It has hit a usage limit, as the next task would. */
  isAtLimit: boolean;
  /** How long ago its state changed or its turn ended. */
  restedMs: number;
}

/** For how long it keeps its place if nothing else happens. */
export function keepsPlaceMs({ state, exitCode, kind, isInTurn, owesTurn, isAtLimit, restedMs }: Occupant): number {
  const until = (ms: number): number => Math.max(0, ms - restedMs);
  if (kind === 'beside') return 0;
  // A machine that shuts down may end the programs a moment before it tells us.
  if (state === 'exited' || state === 'stopped') return exitCode === 0 || kind === 'shell' ? 0 : until(SETTLE_MS);
  if (state !== 'idle') return kind === 'shell' && (state === 'running' || state === 'setup') ? 0 : Infinity;
  if (isInTurn || isAtLimit) return Infinity;
  return until(owesTurn ? FIRST_SIGN_MS : SETTLE_MS);
}
