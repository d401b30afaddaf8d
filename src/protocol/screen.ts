import type { Size } from './methods/declare.ts';

/** A colour is 0 for the terminal's default, or one of these tags plus a palette index or 0xRRGGBB. */
export const PALETTE = 0x1000000;
export const RGB = 0x2000000;
export const COLOUR_VALUE = 0xffffff;

/** The steps of the palette's 6x6x6 cube. */
export const CUBE_LEVELS = [0, 95, 135, 175, 215, 255];

export const Attribute = {
  bold: 1,
  dim: 2,
  italic: 4,
  underline: 8,
  blink: 16,
  inverse: 32,
  invisible: 64,
  strikethrough: 128,
  overline: 256,
} as const;

/** Each attribute's bit, and the codes that set and clear it. */
export const ATTRIBUTE_CODES: [bit: number, on: number, off: number][] = [
  [Attribute.bold, 1, 22],
  [Attribute.dim, 2, 22],
  [Attribute.italic, 3, 23],
  [Attribute.underline, 4, 24],
  [Attribute.blink, 5, 25],
  [Attribute.inverse, 7, 27],
  [Attribute.invisible, 8, 28],
  [Attribute.strikethrough, 9, 29],
  [Attribute.overline, 53, 55],
];

/**
 * Cells of one style. Without `width`, each code point of `text` fills one column. With it, `text` is a single
 * glyph that wide. So a client never has to measure a pane's text, and cannot disagree with the emulator.
 */
export type Run = [text: string, foreground: number, background: number, attributes: number, width?: number];

/**
 * Cells that have a link, or more than a plain underline. `underline` is the n of SGR 4:n, and `link` is 0 or a key
 * of the frame's `links`.
 */
export type Mark = [x: number, columns: number, underline: number, underlineColour: number, link: number];

/** Of links, by the numbers in their marks. */
export type Addresses = Record<number, string>;

/** The cells of row `y` from column `x` on. */
export type Span = [y: number, x: number, runs: Run[], marks?: Mark[]];

/** `shape` is the parameter of DECSCUSR; 0 is the terminal's own. */
export type Cursor = [x: number, y: number, shape: number];

/** What changed in a pane since the last frame sent to this client. A frame with `size` starts from blank. */
export interface Frame {
  id: string;
  size?: [columns: number, rows: number];
  /** The rows move up by this many before the spans are put. Those at the bottom also stay as they were. */
  scroll?: number;
  spans: Span[];
  /** Null while the program hides it. */
  cursor: Cursor | null;
  /** Where it is then, which is where an input method shows what is being composed. */
  hiddenCursor?: [x: number, y: number];
  /** The addresses of the links in these spans. */
  links?: Addresses;
  /** This and the rest are sent with the first frame, and when they change. */
  pointer?: PointerMode;
  title?: string;
  /** The program tells the keypad from the other keys. */
  keypad?: boolean;
}

/**
 * What the mouse is for in a pane. Its program has asked for `clicks` (drags and the wheel too) or for all `motion`.
 * One on the alternate screen that has not asked has no history, and takes the `wheel` as arrow keys.
 */
export type PointerMode = 'none' | 'wheel' | 'clicks' | 'motion';

export interface Rect extends Size {
  x: number;
  y: number;
}

export interface Tile {
  id: string;
  rect: Rect;
  /** The size of its pty, for a tile that shows only a preview of it. */
  previewOf?: Size;
}

/** What few cells have. */
export interface Decoration {
  /** The sequence that refines the cell's underline. */
  underline: string;
  /** The sequence that opens its link. */
  link: string;
}

export type DecoratedCells = [x: number, columns: number, decoration: Decoration];

/** A layer of the UI, as its changes from the one in its place in the last scene. With `size`, it starts from blank. */
export interface SceneLayer {
  rect: Rect;
  size?: Frame['size'];
  rows: [y: number, runs: Run[], decorated: DecoratedCells[]][];
}

/** All that the UI puts on the screen. */
export interface Scene {
  /** With it, the terminal is cleared and drawn afresh. */
  size?: Size;
  panes: Tile[];
  /** They cover the panes, and later ones cover earlier ones. */
  layers: SceneLayer[];
  /** Whose cursor the terminal shows: a pane's, by id, or a dialog's. */
  cursor: string | Cursor | null;
  /** The window has the title of this pane, or failing that `title`. */
  focus: string | null;
  title: string;
  mouse: boolean;
}

/** What terminals accept. */
export const MAX_LINK_CHARS = 2083;

/** An address that can neither end its escape sequence nor carry a script. */
export function isSafeLink(address: string): boolean {
  return address.length <= MAX_LINK_CHARS && /^(?!javascript:|vbscript:|data:)[a-z][a-z\d+.-]*:[!-~]+$/i.test(address);
}

/** For an address that another server has given us. Any other scheme could start a program, or show a local file. */
export function isWebLink(address: string): boolean {
  return /^https?:\/\//i.test(address) && isSafeLink(address) && URL.canParse(address);
}
