import * as z from 'zod';
import type { Addresses, Frame, Mark, Run } from '../screen.ts';
import { flag, method, session, size, text } from './declare.ts';

/** `x` and `y` count from zero. A wheel's notch is a press of one of its four buttons. */
const mouseEvent = z.strictObject({
  kind: z.enum(['press', 'release', 'move']),
  button: z.enum(['left', 'middle', 'right', 'none', 'wheel-up', 'wheel-down', 'wheel-left', 'wheel-right']),
  x: z.int(),
  y: z.int(),
  shift: z.boolean(),
  alt: z.boolean(),
  ctrl: z.boolean(),
});
export type MouseEvent = z.infer<typeof mouseEvent>;

const colour = z.string().regex(/^rgb:([\da-f]{1,4}\/){2}[\da-f]{1,4}$/i);
/** In pixels. */
const cellSize = z.object({ width: z.int().min(1).max(999), height: z.int().min(1).max(999) });
export type CellSize = z.infer<typeof cellSize>;

/** What the user's terminal has said of itself. It is open, since a fact that is passed over does no harm. */
export const appearance = z
  .object({
    foreground: colour,
    background: colour,
    cursor: colour,
    palette: z.record(z.string().regex(/^\d{1,3}$/), colour),
    cell: cellSize,
  })
  .partial();
export type Appearance = z.infer<typeof appearance>;

export const PANE_METHODS = {
  /** The panes that this client shows. Starts `frames` events for them, and sizes their ptys. */
  view: method({ panes: z.array(size.extend({ id: session })) }).returns<null>(),
  /** The pane that the user is looking at, if any. */
  look: method({ session: session.nullable() }).returns<null>(),
  input: method({ session, data: z.string(), paste: flag }).returns<null>(),
  /** In the pane's own coordinates. */
  mouse: method({ session, event: mouseEvent }).returns<null>(),
  /** Sizes a pane that no client shows. */
  presize: method({ ...size.shape, session }).returns<null>(),
  /** This client is the one in use, and its terminal looks like this. */
  terminal: method({ appearance }).returns<null>(),
  /** This client can show the passphrase prompts of its operations, in this much room. */
  offerTerminal: method(size.shape).returns<null>(),
  promptInput: method({ id: text, key: z.string() }).returns<null>(),
  /**
   * Takes a snapshot of a pane's history and screen, in place of any that this client has of it. `lastPages` hold the
   * screen and what is just above it.
   */
  openHistory: method({ session }).returns<HistoryOutline & { lastPages: HistoryPage[] }>(),
  readHistory: method({ session, page: z.int().min(0) }).returns<HistoryPage>(),
  closeHistory: method({ session }).returns<null>(),
};

export interface PaneEvents {
  frames: Frame[];
  /** Another client has been used since this one. It should call `terminal` when it is next used. */
  overtaken: null;
  /** A pane's program has copied this. Only the client in use is told. */
  copy: { text: string };
  bell: { session: string };
  /** A program is asking the user something: as it wrote it, for a command, and as cells, for the UI. */
  prompt: { id: string; output: string; frame?: Frame };
  promptEnd: { id: string };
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
