import type { Signal } from '../../protocol/terminal-server.ts';
import type { TurnEvent } from '../agents/turns.ts';

export interface PaneEvents {
  /** Its `status` is new. */
  status: [];
  signal: [signal: Signal];
  /** Each of these two comes once after a `watchOutput`. */
  output: [];
  title: [];
  /** Its setup has moved on, or its record has changed. */
  change: [];
  /** What is known of its program has changed. */
  state: [];
  turn: [turn: TurnEvent];
  /** Its own program has started, or been reclaimed. */
  launch: [];
  /** That program has ended; without a code, because we stopped it. */
  over: [code: number | null];
  /** The program ended of its own accord. */
  exit: [code: number];
}
