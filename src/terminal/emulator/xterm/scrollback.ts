import {
  CODE_POINT,
  type Core,
  EMPTY_CELL,
  type Extended,
  HAS_EXTENDED,
  IS_COMBINED,
  type Line,
  type Ring,
  WIDTH_SHIFT,
  WORDS_PER_CELL,
  type XtermBuffer,
  type XtermLine,
} from './internals.ts';

// xterm keeps twelve bytes for every cell of history. Here its ring holds packed lines above the screen, and gives
// whoever asks for one a copy.

/** Most cells pack into one byte, their character. Bytes that no such character has stand before anything else. */
const Tag = { foreground: 1, background: 2, content: 3 } as const;
const TAGGED_BYTES = 5;
const [FIRST_PLAIN, LAST_PLAIN] = [EMPTY_CELL | 0x20, EMPTY_CELL | 0xff];

let scratch = Buffer.allocUnsafeSlow(0);

function putTagged(at: number, tag: number, word: number): number {
  scratch[at] = tag;
  scratch[at + 1] = word;
  scratch[at + 2] = word >>> 8;
  scratch[at + 3] = word >>> 16;
  scratch[at + 4] = word >>> 24;
  return at + TAGGED_BYTES;
}

function wordAt(bytes: string, at: number): number {
  const low = bytes.charCodeAt(at) | (bytes.charCodeAt(at + 1) << 8);
  return low | (bytes.charCodeAt(at + 2) << 16) | (bytes.charCodeAt(at + 3) << 24);
}

/** A packed line as plain data. It is stored, and read by later builds. Most lines are their characters alone. */
export type SavedLine = string | [bytes: string, used: number, isWrapped: 0 | 1, extras?: SavedExtras];

/** By column. */
interface SavedExtras {
  glyphs: Line['_combined'];
  marks: [x: number, underline: number, link: number][];
}

type Extras = Pick<Line, '_combined' | '_extendedAttrs'>;

function saveExtras({ _combined, _extendedAttrs }: Extras): SavedExtras {
  const marks: SavedExtras['marks'] = [];
  for (const [x, mark] of Object.entries(_extendedAttrs)) if (mark) marks.push([Number(x), mark._ext, mark._urlId]);
  return { glyphs: _combined, marks };
}

function restoreExtras({ glyphs, marks }: SavedExtras): Extras {
  const extras: Extras = { _combined: { ...glyphs }, _extendedAttrs: {} };
  for (const [x, underline, link] of marks) extras._extendedAttrs[x] = new stock.Extended(underline, link);
  return extras;
}

/** A line of history, in about a tenth of the memory that xterm gives it. Its cells never change. */
export class PackedLine {
  private constructor(
    private readonly bytes: string,
    /** How many cells there are up to the last that was ever written to. */
    private readonly used: number,
    readonly isWrapped: boolean,
    /** The width of its pane. */
    public length: number,
    private readonly extras?: Extras,
  ) {}

  static of({ _data: cells, _combined, _extendedAttrs, isWrapped }: Line): PackedLine {
    let end = cells.length;
    while (end > 0 && cells[end - 3] === EMPTY_CELL && cells[end - 2] === 0 && cells[end - 1] === 0)
      end -= WORDS_PER_CELL;
    if (scratch.length < end * TAGGED_BYTES) scratch = Buffer.allocUnsafeSlow(cells.length * TAGGED_BYTES);
    let size = 0;
    let foreground = 0;
    let background = 0;
    let hasExtras = 0;
    for (let at = 0; at < end; at += WORDS_PER_CELL) {
      const content = cells[at] ?? 0;
      if (cells[at + 1] !== foreground) {
        foreground = cells[at + 1] ?? 0;
        size = putTagged(size, Tag.foreground, foreground);
      }
      if (cells[at + 2] !== background) {
        background = cells[at + 2] ?? 0;
        size = putTagged(size, Tag.background, background);
      }
      if (content >= FIRST_PLAIN && content <= LAST_PLAIN) scratch[size++] = content;
      else size = putTagged(size, Tag.content, content);
      hasExtras |= (content & IS_COMBINED) | (background & HAS_EXTENDED);
    }
    const extras = hasExtras ? { _combined: { ..._combined }, _extendedAttrs: { ..._extendedAttrs } } : undefined;
    const bytes = scratch.toString('latin1', 0, size);
    return new PackedLine(bytes, end / WORDS_PER_CELL, isWrapped, cells.length / WORDS_PER_CELL, extras);
  }

  static restore(saved: SavedLine, columns: number): PackedLine {
    if (typeof saved === 'string') return new PackedLine(saved, saved.length, false, columns);
    const [bytes, used, isWrapped, extras] = saved;
    if (typeof bytes !== 'string' || !(used >= 0 && used <= bytes.length)) throw new Error('A saved line is damaged.');
    return new PackedLine(bytes, used, isWrapped === 1, columns, extras && restoreExtras(extras));
  }

  save(): SavedLine {
    const { bytes, used, isWrapped, extras } = this;
    if (extras) return [bytes, used, isWrapped ? 1 : 0, saveExtras(extras)];
    return this.isPlain && !isWrapped ? bytes : [bytes, used, isWrapped ? 1 : 0];
  }

  /** Up to its last character. A later resize does not change it. */
  get text(): string {
    if (this.isPlain) return this.bytes;
    const { bytes, extras } = this;
    const pieces: string[] = [];
    let [x, covered, kept] = [0, 0, 0];
    for (let index = 0; index < bytes.length; ) {
      const start = index;
      while (bytes.charCodeAt(index) > Tag.content) index++;
      if (index > start) {
        kept = pieces.push(bytes.slice(start + Math.max(0, covered - x), index));
        x += index - start;
        continue;
      }
      index += TAGGED_BYTES;
      // The second cell of a wide glyph adds nothing.
      if (bytes.charCodeAt(start) !== Tag.content || x++ < covered) continue;
      const content = wordAt(bytes, start + 1);
      const code = content & CODE_POINT;
      const glyph = content & IS_COMBINED ? extras?._combined[x - 1] : code && String.fromCodePoint(code);
      pieces.push(glyph || ' ');
      if (glyph) kept = pieces.length;
      covered = x - 1 + (content >> WIDTH_SHIFT);
    }
    pieces.length = kept;
    return pieces.join('');
  }

  private get isPlain(): boolean {
    return this.bytes.length === this.used;
  }

  /** A copy of the line that was packed, cut or filled to this width. */
  unpack(columns: number = this.length): Line {
    const { bytes, extras, isWrapped } = this;
    const cells = new Uint32Array(columns * WORDS_PER_CELL);
    let foreground = 0;
    let background = 0;
    let at = 0;
    for (let index = 0; index < bytes.length; ) {
      const byte = bytes.charCodeAt(index);
      const isTagged = byte <= Tag.content;
      const word = isTagged ? wordAt(bytes, index + 1) : EMPTY_CELL | byte;
      index += isTagged ? TAGGED_BYTES : 1;
      if (byte === Tag.foreground) foreground = word;
      else if (byte === Tag.background) background = word;
      else {
        cells[at++] = word;
        cells[at++] = foreground;
        cells[at++] = background;
      }
    }
    for (; at < cells.length; at += WORDS_PER_CELL) cells[at] = EMPTY_CELL;
    return {
      _data: cells,
      _combined: { ...extras?._combined },
      _extendedAttrs: { ...extras?._extendedAttrs },
      isWrapped,
    };
  }

  /** This and the next are all that xterm's resize asks of a line that it need not wrap anew. */
  getTrimmedLength(): number {
    return this.used;
  }

  resize(columns: number): boolean {
    this.length = columns;
    return false;
  }
}

let stock: {
  get(this: Ring, index: number): XtermLine | PackedLine | undefined;
  blank: XtermLine;
  Extended: new (underline: number, link: number) => Extended;
};
let isResizing = false;
/** By width, the line that last left a screen. It is the next to enter one, so that a scroll allocates little. */
const spares = new Map<number, XtermLine>();

function takeSpare(columns: number): XtermLine | undefined {
  const spare = spares.get(columns);
  spares.delete(columns);
  return spare;
}

function asXterms({ _data, _combined, _extendedAttrs, isWrapped }: Line): XtermLine {
  const line = stock.blank.clone();
  return Object.assign(line, { _data, _combined, _extendedAttrs, isWrapped, length: _data.length / WORDS_PER_CELL });
}

/** xterm exports none of these classes, and makes a new ring at each reset. */
function teachXterm(core: Core): void {
  const sample = core.buffer.lines;
  const ring: Ring = Object.getPrototypeOf(sample);
  const line: XtermLine = Object.getPrototypeOf(sample.get(0));
  const [{ get, recycle }, { clone }] = [ring, line];
  stock = {
    get,
    blank: new (line.constructor as new (columns: number) => XtermLine)(0),
    Extended: core._inputHandler._curAttrData.extended.constructor as typeof stock.Extended,
  };
  ring.get = function (index) {
    const entry = get.call(this, index);
    return entry instanceof PackedLine && !isResizing ? asXterms(entry.unpack()) : entry;
  };
  ring.recycle = function () {
    const oldest = recycle.call(this);
    if (!(oldest instanceof PackedLine)) return oldest;
    const fresh = takeSpare(oldest.length) ?? stock.blank.clone();
    this.set(this.length - 1, fresh);
    return fresh;
  };
  line.clone = function () {
    const spare = takeSpare(this.length);
    spare?.copyFrom(this);
    return spare ?? clone.call(this);
  };
}

function pack(lines: Ring, index: number): void {
  const line = stock.get.call(lines, index);
  if (!line || line instanceof PackedLine) return;
  lines.set(index, PackedLine.of(line));
  spares.set(line.length, line);
}

function unpack(lines: Ring, index: number): void {
  const line = stock.get.call(lines, index);
  if (line instanceof PackedLine) lines.set(index, asXterms(line.unpack()));
}

/** From now on, each line is packed as it leaves this terminal's screen. */
export function packHistory(core: Core): void {
  if (!stock) teachXterm(core);
  const scroll = core._bufferService.scroll.bind(core._bufferService);
  core._bufferService.scroll = (blank, isWrapped) => {
    scroll(blank, isWrapped);
    const { lines, ybase } = core.buffer;
    if (ybase > 0) pack(lines, ybase - 1);
  };
}

/** Lets xterm resize a terminal. Only the lines that it must wrap anew are unpacked for that. */
export function resizeAround(core: Core, columns: number, resize: () => void): void {
  const { normal } = core.buffers;
  const { lines } = normal;
  isResizing = true;
  try {
    for (let index = 0; index < normal.ybase; index++) {
      const line = lines.get(index);
      if (!line || line.length === columns) continue;
      if (line.isWrapped || lines.get(index + 1)?.isWrapped || line.getTrimmedLength() > columns) unpack(lines, index);
    }
    resize();
  } finally {
    isResizing = false;
    for (let index = 0; index < lines.length; index++) (index < normal.ybase ? pack : unpack)(lines, index);
  }
}

/** A copy of the rows below the history. */
export function screenOf({ lines, ybase }: XtermBuffer): PackedLine[] {
  const rows: PackedLine[] = [];
  for (let index = ybase; index < lines.length; index++) {
    const line = lines.get(index);
    if (line) rows.push(PackedLine.of(line));
  }
  return rows;
}

/** Replaces all the lines of a buffer. */
export function fillBuffer(buffer: XtermBuffer, history: SavedLine[], screen: SavedLine[], columns: number): void {
  const { lines } = buffer;
  if (history.length + screen.length > lines.maxLength) throw new Error('A saved history is longer than its limit.');
  lines.length = history.length + screen.length;
  let index = 0;
  for (const line of history) lines.set(index++, PackedLine.restore(line, columns));
  for (const line of screen) lines.set(index++, asXterms(PackedLine.restore(line, columns).unpack()));
  buffer.ybase = history.length;
  buffer.ydisp = history.length;
}
