import { type Core, type Line, type Ring, WORDS_PER_CELL, type XtermLine } from './internals.ts';
import { PackedLine } from './packed-line.ts';

// xterm keeps twelve bytes for every cell of history. Here its ring holds packed lines above the screen, and gives
// whoever asks for one a copy.

let stock: { get(this: Ring, index: number): XtermLine | PackedLine | undefined; blank: XtermLine };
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

/** The serialiser asks for a line again at each change of colour in it. */
let lastCopy: { of: PackedLine; line: XtermLine } | undefined;

function copyOf(packed: PackedLine): XtermLine {
  if (lastCopy?.of !== packed || lastCopy.line.length !== packed.length)
    lastCopy = { of: packed, line: asXterms(packed.unpack()) };
  return lastCopy.line;
}

/** xterm exports neither class, and makes a new ring at each reset. */
function teachXterm(sample: Ring): void {
  const ring: Ring = Object.getPrototypeOf(sample);
  const line: XtermLine = Object.getPrototypeOf(sample.get(0));
  const [{ get, recycle }, { clone }] = [ring, line];
  stock = { get, blank: new (line.constructor as new (columns: number) => XtermLine)(0) };
  ring.get = function (index) {
    const entry = get.call(this, index);
    return entry instanceof PackedLine && !isResizing ? copyOf(entry) : entry;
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
  lines.set(index, new PackedLine(line));
  spares.set(line.length, line);
}

function unpack(lines: Ring, index: number): void {
  const line = stock.get.call(lines, index);
  if (line instanceof PackedLine) lines.set(index, asXterms(line.unpack()));
}

/** From now on, each line is packed as it leaves this terminal's screen. */
export function packHistory(core: Core): void {
  if (!stock) teachXterm(core.buffer.lines);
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

/** The history, which is shared since it cannot change, and then a copy of the screen. */
export function packedLinesOf({ buffer: { lines, ybase } }: Core, rows: number): PackedLine[] {
  const all: PackedLine[] = [];
  for (let index = 0; index < ybase + rows; index++) {
    const line = stock.get.call(lines, index);
    if (line) all.push(line instanceof PackedLine ? line : new PackedLine(line));
  }
  return all;
}
