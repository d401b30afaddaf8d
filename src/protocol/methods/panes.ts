import * as z from 'zod';
import type { Addresses, Frame, Mark, Run } from '../screen.ts';
import { method, session, size, text } from './declare.ts';

/** `x` and `y` count from zero. A wheel's notch is a press of one of its four buttons. */
export interface MouseEvent {
  kind: 'press' | 'release' | 'move';
  button: 'left' | 'middle' | 'right' | 'none' | 'wheel-up' | 'wheel-down' | 'wheel-left' | 'wheel-right';
  x: number;
  y: number;
  shift: boolean;
  alt: boolean;
  ctrl: boolean;
}

/** In pixels. */
export interface CellSize {
  width: number;
  height: number;
}

/** What the user's terminal has said of itself. A colour is as in `rgb:ffff/0000/0000`. */
export interface Appearance {
  foreground?: string;
  background?: string;
  cursor?: string;
  /** By index. */
  palette?: Record<string, string>;
  cell?: CellSize;
}

/** What a client that shows panes asks of the project server. The rest is in view.ts. */
export const PANE_METHODS = {
  /** Starts a terminal server if the project has none. */
  panesAddress: method().returns<PanesAddress>(),
  /** The pane that the user is looking at, if any. */
  look: method({ session: session.nullable() }).returns<null>(),
  /** This client can show the passphrase prompts of its operations, in this much room. */
  offerTerminal: method(size.shape).returns<null>(),
  promptInput: method({ id: text, key: z.string() }).returns<null>(),
};

export interface PaneEvents {
  /** A program is asking the user something: as it wrote it, for a command, and as cells, for the UI. */
  prompt: { id: string; output: string; frame?: Frame };
  promptEnd: { id: string };
}

/** Where a project's panes are. */
export interface PanesAddress {
  /** Of the terminal server. It stays the same when that hands over. */
  socket: string;
  /** What that server knows the project by. */
  key: string;
}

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
