import { Gestures } from './gestures.ts';
import type { Direction } from './motions.ts';

export interface Search {
  text: string;
  direction: Direction;
}

/** What outlasts copy mode: a first click does not open it, and `n` goes on where the user left off. */
export class CopyMemory {
  readonly gestures = new Gestures();
  search?: Search;
}
