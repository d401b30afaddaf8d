import * as z from 'zod';
import { session } from '../fields.ts';
import { method } from '../method.ts';
import type { Addresses, Mark, Run } from '../panes/screen.ts';

export const SCROLLBACK_METHODS = {
  /**
   * Takes a snapshot of a pane's history and screen, in place of any that this client has of it. `lastPages` hold the
   * screen and what is just above it.
   */
  openHistory: method({ session }).returns<HistoryOutline & { lastPages: HistoryPage[] }>(),
  readHistory: method({ session, page: z.int().min(0) }).returns<HistoryPage>(),
  closeHistory: method({ session }).returns<null>(),
};

/** A cell of a line, both counted from zero. A line is what the program printed, however the pane wrapped it. */
export interface Position {
  line: number;
  cell: number;
}

export interface HistoryPage {
  /** Without the blanks at their ends. */
  lines: Run[][];
  /** The last line is too long for a page, and the next page starts with more of it. */
  isCut: boolean;
  /** By the index of a line that has any. They count cells from the start of the line. */
  marks?: Record<number, Mark[]>;
  links?: Addresses;
}

export interface HistoryOutline {
  lineCount: number;
  /** The first line of each page. */
  pageStarts: number[];
  /** The top left corner of the screen. */
  screen: Position;
  cursor: Position;
}
