import type { Terminal } from '@xterm/headless';
import { Attribute, COLOUR_VALUE, PALETTE, RGB } from '../../../protocol/screen.ts';
import type { MouseModes } from '../../input/mouse.ts';
import { WIDTHS } from './widths.ts';

/** In UTF-16 units, which is twice the longest emoji. More marks on one glyph are dropped. */
const MAX_GLYPH_LENGTH = 32;
const COLUMN_MODE = 3;

/**
 * All that we use of xterm beyond its public interface, which is why its version is pinned. The public `write`
 * parses on a timer, adding a millisecond to every echo, and the public cell reader costs a dozen calls a cell.
 */
export interface Core {
  _inputHandler: {
    parse(data: string): void;
    print(codes: Uint32Array, start: number, end: number): void;
    _curAttrData: { fg: number; bg: number; extended: Extended };
    _dirtyRowTracker: { start: number; end: number };
    _eraseAttrData(): unknown;
    _eraseInBufferLine(y: number, start: number, end: number, cuts?: boolean, isSelective?: boolean): void;
    _resetBufferLine(y: number, isSelective?: boolean): void;
    _setCursor(x: number, y: number): void;
    /** Returns how many more parameters it has read. */
    _extractColor(parameters: CsiParameters, at: number, pen: unknown): number;
    eraseChars(parameters: CsiParameters): boolean;
    deleteChars(parameters: CsiParameters): boolean;
    insertChars(parameters: CsiParameters): boolean;
    _windowTitle: string;
    _windowTitleStack: string[];
    _parser: {
      currentState: number;
      precedingJoinState: number;
      _transitions: { table: Uint8Array };
      setCsiHandlerFallback(handler: (id: number, parameters: { params: Int32Array }) => void): void;
    };
  };
  _bufferService: { scroll(blank: unknown, isWrapped?: boolean): void };
  _charsetService: { charset?: Charset; glevel: number; _charsets: (Charset | undefined)[] };
  _oscLinkService: { registerLink(link: { id?: string; uri: string }): number };
  coreMouseService: { activeProtocol: MouseModes['tracking']; activeEncoding: MouseModes['encoding']; reset(): void };
  /** Unlike the public one, it passes the very parameters that xterm's own handler gets next. */
  registerCsiHandler(id: { prefix?: string; final: string }, handler: (parameters: CsiParameters) => boolean): void;
  coreService: {
    isCursorHidden: boolean;
    modes: { insertMode: boolean };
    decPrivateModes: {
      cursorStyle?: 'block' | 'underline' | 'bar';
      cursorBlink?: boolean;
      applicationCursorKeys: boolean;
      applicationKeypad: boolean;
      bracketedPasteMode: boolean;
      synchronizedOutput: boolean;
      sendFocus: boolean;
    };
  };
  buffers: {
    normal: XtermBuffer;
    alt: XtermBuffer;
    activateAltBuffer(blank?: unknown): void;
    activateNormalBuffer(): void;
  };
  buffer: XtermBuffer;
}

interface CsiParameters {
  /** Those beyond `length` are left from earlier sequences. */
  params: Int32Array;
  length: number;
  hasSubParams(at: number): boolean;
  /** What follows a parameter after colons. */
  getSubParams(at: number): Int32Array | null;
}

/** The characters that stand in for others, as for drawing lines. */
export type Charset = Record<string, string>;

export interface XtermBuffer {
  /** How many rows of history there are. */
  ybase: number;
  ydisp: number;
  x: number;
  y: number;
  savedX: number;
  savedY: number;
  savedCurAttrData: { fg: number; bg: number };
  savedCharset?: Charset;
  scrollTop: number;
  scrollBottom: number;
  tabs: Record<number, boolean>;
  lines: Ring;
  getNullCell(): unknown;
}

/** A buffer's history and screen, from the oldest line on. Any index finds a line. */
export interface Ring {
  length: number;
  maxLength: number;
  _array: unknown[];
  _startIndex: number;
  get(this: Ring, index: number): XtermLine | undefined;
  set(this: Ring, index: number, line: object): void;
  /** Drops the oldest line, and returns it as the newest. */
  recycle(this: Ring): XtermLine;
}

export interface XtermLine extends Line {
  length: number;
  getTrimmedLength(): number;
  translateToString(isTrimmed: boolean): string;
  clone(this: XtermLine): XtermLine;
  resize(columns: number, blank: unknown): boolean;
  copyFrom(line: XtermLine): void;
}

export interface Line {
  /** It goes on from the line before. */
  isWrapped: boolean;
  /** Content, foreground and background for each cell. */
  _data: Uint32Array;
  /** The text of the cells that hold more than one code point, by column. */
  _combined: Record<number, string | undefined>;
  /** By column, for the cells whose background has HAS_EXTENDED. */
  _extendedAttrs: Record<number, Extended | undefined>;
}

export interface Extended {
  /** The underline's style and colour. */
  _ext: number;
  _urlId: number;
}

export function coreOf(terminal: Terminal): Core {
  return (terminal as unknown as { _core: Core })._core;
}

interface LineMethods {
  addCodepointToCell(this: Line, x: number, code: number, width: number): void;
  copyCellsFrom(this: Line, source: Line, from: number, to: number, count: number, isInReverse: boolean): void;
  resize(this: Line, columns: number, blank: unknown): boolean;
  setCell(this: Line, x: number, cell: unknown): void;
}

let areLinesMended = false;

function mendLines(core: Core): void {
  if (areLinesMended) return;
  areLinesMended = true;
  // Wrapping a full history anew, xterm puts the rows that do not fit before the ring's start, which is the screen.
  const ring: Ring = Object.getPrototypeOf(core.buffer.lines);
  const { set } = ring;
  ring.set = function (index, line) {
    if (index >= 0) set.call(this, index, line);
  };
  // It adds marks to a glyph without limit, and lets one that is added to an empty cell fill that cell.
  const methods: LineMethods = Object.getPrototypeOf(core.buffer.lines.get(0));
  const add = methods.addCodepointToCell;
  methods.addCodepointToCell = function (x, code, width) {
    const content = this._data[x * WORDS_PER_CELL] ?? 0;
    const isFull = content & IS_COMBINED && (this._combined[x]?.length ?? 0) >= MAX_GLYPH_LENGTH;
    if (content & (IS_COMBINED | CODE_POINT) && !isFull) add.call(this, x, code, width);
  };
  // Along with some cells it copies the glyphs of all that follow them, and over glyphs that it has yet to copy.
  const copy = methods.copyCellsFrom;
  methods.copyCellsFrom = function (source, from, to, count, isInReverse) {
    const combined = { ...this._combined };
    for (const [x, text] of Object.entries(source._combined)) {
      const offset = Number(x) - from;
      if (offset >= 0 && offset < count) combined[to + offset] = text;
    }
    copy.call(this, source, from, to, count, isInReverse);
    this._combined = combined;
  };
  // Narrowing can leave half of a wide character at the edge, and wrapping that line anew then throws.
  const { resize, setCell } = methods;
  methods.resize = function (columns, blank) {
    const hasSpareMemory = resize.call(this, columns, blank);
    const last = columns - 1;
    if (widthAt(this._data, last) === 2) setCell.call(this, last, blank);
    return hasSpareMemory;
  };
}

/** xterm takes the red of "38:2:R:G:B" for the number of a colour space, which most programs leave out. */
function mendColours({ _inputHandler: handler }: Core): void {
  const extract = handler._extractColor.bind(handler);
  handler._extractColor = (parameters, at, pen) => {
    const fields = parameters.getSubParams(at);
    if (fields?.length !== 4 || fields[0] !== 2) return extract(parameters, at, pen);
    const params = Int32Array.of(parameters.params[at] ?? 0, ...fields);
    extract({ params, length: params.length, hasSubParams: () => false, getSubParams: () => null }, 0, pen);
    return 0;
  };
}

/** xterm keeps a scroll region for each screen. Other terminals have one, which a change of screen leaves alone. */
function shareScrollRegion(core: Core): void {
  for (const name of ['activateAltBuffer', 'activateNormalBuffer'] as const) {
    const activate: (blank?: unknown) => void = core.buffers[name].bind(core.buffers);
    core.buffers[name] = (blank?: unknown) => {
      const { scrollTop, scrollBottom } = core.buffer;
      activate(blank);
      Object.assign(core.buffer, { scrollTop, scrollBottom });
    };
  }
}

/** Works around faults of xterm 6.0. */
export function mendFaults(terminal: Terminal): void {
  const core = coreOf(terminal);
  mendLines(core);
  mendColours(core);
  shareScrollRegion(core);
  // It ignores a change between 80 and 132 columns. A pane keeps its width, but the program expects a clear screen.
  for (const final of 'hl') {
    core.registerCsiHandler({ prefix: '?', final }, ({ params, length }) => {
      const at = params.indexOf(COLUMN_MODE);
      if (at < 0 || at >= length) return false;
      for (let y = 0; y < terminal.rows; y++) core._inputHandler._resetBufferLine(y);
      core._inputHandler._setCursor(0, 0);
      return false;
    });
  }
  // It gives a column to a character without width that starts a row.
  const print = core._inputHandler.print.bind(core._inputHandler);
  core._inputHandler.print = (codes, start, end) => {
    while (core.buffer.x === 0 && start < end && WIDTHS.wcwidth(codes[start] ?? 0) === 0) start++;
    print(codes, start, end);
  };
  // Its full reset leaves the cursor hidden.
  terminal.parser.registerEscHandler({ final: 'c' }, () => {
    core.coreService.isCursorHidden = false;
    return false;
  });
  terminal.onResize(({ cols, rows }) => {
    const { normal, alt } = core.buffers;
    // It does not shrink the alternate screen while that is unused, and a later resize then loses some of its rows.
    alt.lines.maxLength = rows;
    // Nor does it narrow that screen's rows, so that what was cut off is still captured.
    for (let y = 0; y < alt.lines.length; y++) alt.lines.get(y)?.resize(cols, alt.getNullCell());
    // Wrapping anew, it counts a row into the history even where none is kept.
    normal.ybase = Math.min(normal.ybase, normal.lines.maxLength - rows);
  });
  // It counts a saved cursor's row from the start of the history, so that each scroll moves it up the screen.
  const scroll = core._bufferService.scroll.bind(core._bufferService);
  core._bufferService.scroll = (blank, isWrapped) => {
    const { buffer } = core;
    const before = buffer.ybase;
    scroll(blank, isWrapped);
    buffer.savedY += buffer.ybase - before;
  };
  // It drops the lines that CSI S scrolls off the top, where a line feed would put them in the history.
  core.registerCsiHandler({ final: 'S' }, ({ params }) => {
    if (core.buffer.scrollTop !== 0) return false;
    for (let left = params[0] || 1; left > 0; left--) core._bufferService.scroll(core._inputHandler._eraseAttrData());
    return true;
  });
  // The handler that is registered last runs first.
  const mend = (final: string, mended: (parameter: number) => number, prefix?: string): void =>
    core.registerCsiHandler({ prefix, final }, ({ params }) => {
      params[0] = mended(params[0] ?? 0);
      return false;
    });
  // It loops as often as it is told, and a count of millions would freeze every pane.
  for (const final of 'STLM') mend(final, (count) => Math.min(count, terminal.rows));
  for (const final of 'IZ') mend(final, (count) => Math.min(count, terminal.cols));
  mend('b', (count) => Math.min(count, terminal.cols * terminal.rows));
  // Erasing up to the very last cell throws, in the selective form too. It is the same as erasing all.
  const isAtLastCell = (): boolean => core.buffer.x >= terminal.cols - 1 && core.buffer.y === terminal.rows - 1;
  for (const prefix of [undefined, '?']) mend('J', (part) => (part === 1 && isAtLastCell() ? 2 : part), prefix);
}

/** Listens for "CSI > n ; ? m", which is how Gemini CLI asks about modifyOtherKeys. */
export function onLateQuestionMark(terminal: Terminal, listener: (parameter: number) => void): void {
  const { _parser: parser } = coreOf(terminal)._inputHandler;
  const { table } = parser._transitions;
  const amongParameters = (character: string): number => (4 << 8) | character.charCodeAt(0);
  // xterm drops a sequence that has a question mark there. This makes it an intermediate, as a space is.
  table[amongParameters('?')] = table[amongParameters(' ')] ?? 0;
  const wanted = Buffer.from('>?m').readUIntBE(0, 3);
  parser.setCsiHandlerFallback((id, { params }) => id === wanted && listener(params[0] ?? 0));
}

const STEADY_SHAPE = { block: 2, underline: 4, bar: 6 };

/** The parameter of DECSCUSR. */
export function cursorShapeOf({ coreService }: Core): number {
  const { cursorStyle, cursorBlink } = coreService.decPrivateModes;
  return cursorStyle ? STEADY_SHAPE[cursorStyle] - (cursorBlink ? 1 : 0) : 0;
}

export const WORDS_PER_CELL = 3;
export const CODE_POINT = 0x1fffff;
export const IS_COMBINED = 0x200000;
export const WIDTH_SHIFT = 22;
/** The content of a cell that nothing was written to. */
export const EMPTY_CELL = 1 << WIDTH_SHIFT;
export const HAS_EXTENDED = 0x10000000;

export function widthAt(cells: Uint32Array, x: number): number {
  return (cells[x * WORDS_PER_CELL] ?? 0) >> WIDTH_SHIFT;
}

const COLOUR_MODE = 0x3000000;

export function colourOf(word: number): number {
  const mode = word & COLOUR_MODE;
  if (mode === 0) return 0;
  return mode === COLOUR_MODE ? RGB | (word & COLOUR_VALUE) : PALETTE | (word & 0xff);
}

export function underlineOf({ _ext: word }: Extended): [style: number, colour: number] {
  // SGR 59 sets every bit of the colour, where it should clear them.
  const isReset = (~word & (COLOUR_MODE | COLOUR_VALUE)) === 0;
  return [(word >> 26) & 7, isReset ? 0 : colourOf(word)];
}

export function attributesOf(foreground: number, background: number): number {
  return (
    (foreground & 0x4000000 ? Attribute.inverse : 0) |
    (foreground & 0x8000000 ? Attribute.bold : 0) |
    (foreground & 0x10000000 ? Attribute.underline : 0) |
    (foreground & 0x20000000 ? Attribute.blink : 0) |
    (foreground & 0x40000000 ? Attribute.invisible : 0) |
    (foreground & 0x80000000 ? Attribute.strikethrough : 0) |
    (background & 0x4000000 ? Attribute.italic : 0) |
    (background & 0x8000000 ? Attribute.dim : 0) |
    (background & 0x40000000 ? Attribute.overline : 0)
  );
}
