import { Attribute, type Frame, type Mark, type Run, type Span } from '../../protocol/screen.ts';
import type { Emulator } from './emulator.ts';
import {
  attributesOf,
  CODE_POINT,
  colourOf,
  HAS_EXTENDED,
  IS_COMBINED,
  type Line,
  underlineOf,
  WIDTH_SHIFT,
  WORDS_PER_CELL,
  widthAt,
} from './xterm/internals.ts';

/** Remembers what one client last got of one pane, so that any number of missed frames costs one frame. */
export class FrameEncoder {
  private columns = 0;
  private rows = 0;
  private sent = new Uint32Array(0);
  /** What a cell's words don't show, by the cell's offset. */
  private sentExtras = new Map<number, string>();
  private sentCursor = '';
  private sentModes: Pick<Frame, 'pointer' | 'title' | 'keypad'> = {};
  /** Each run of a program has its own, and numbers its links afresh. */
  private emulator?: Emulator;
  /** The emulator's own lines at the last frame, which show how far it has scrolled since. */
  private readonly lines: (Line | undefined)[] = [];

  constructor(private readonly id: string) {}

  /** Undefined when the client is up to date. */
  next(emulator: Emulator): Frame | undefined {
    const { columns, rows } = emulator.size;
    const frame: Frame = { id: this.id, spans: [], cursor: emulator.cursor };
    if (columns !== this.columns || rows !== this.rows || emulator !== this.emulator) {
      this.emulator = emulator;
      this.columns = columns;
      this.rows = rows;
      // No real cell has these bits, so every cell counts as changed.
      this.sent = new Uint32Array(columns * rows * WORDS_PER_CELL).fill(0xffffffff);
      this.sentExtras.clear();
      this.lines.length = 0;
      frame.size = [columns, rows];
    }
    const scroll = this.lines.indexOf(emulator.line(0));
    if (scroll > 0) {
      frame.scroll = scroll;
      this.moveUp(scroll);
    }
    for (let y = 0; y < rows; y++) {
      const line = emulator.line(y);
      this.lines[y] = line;
      const span = line && this.changedSpan(line, y);
      if (!span) continue;
      frame.spans.push(span);
      if (span[3]) frame.links = Object.assign(frame.links ?? {}, emulator.links.addressesIn(span[3]));
    }
    if (!frame.cursor) frame.hiddenCursor = emulator.cursorPosition;
    const cursor = String(frame.cursor ?? frame.hiddenCursor);
    const cursorMoved = cursor !== this.sentCursor;
    this.sentCursor = cursor;
    const { pointer, title, keypad } = emulator;
    if (pointer !== this.sentModes.pointer || title !== this.sentModes.title || keypad !== this.sentModes.keypad) {
      this.sentModes = { pointer, title, keypad };
      return { ...frame, ...this.sentModes };
    }
    return frame.spans.length > 0 || scroll > 0 || cursorMoved ? frame : undefined;
  }

  /** As the client will. A wrong guess costs only bytes, since every row is compared afterwards. */
  private moveUp(rows: number): void {
    const words = rows * this.columns * WORDS_PER_CELL;
    const firstKept = this.sent.length - words;
    this.sent.copyWithin(0, words);
    if (this.sentExtras.size === 0) return;
    const extras = [...this.sentExtras];
    this.sentExtras = new Map([
      ...extras.filter(([at]) => at >= firstKept),
      ...extras.filter(([at]) => at >= words).map(([at, text]): [number, string] => [at - words, text]),
    ]);
  }

  private changedSpan(line: Line, y: number): Span | undefined {
    const { sent, columns } = this;
    const cells = line._data;
    let first = -1;
    let last = -1;
    for (let x = 0, from = 0, to = y * columns * WORDS_PER_CELL; x < columns; x++, from += 3, to += 3) {
      const content = cells[from] ?? 0;
      const background = cells[from + 2] ?? 0;
      const hasExtras = ((content & IS_COMBINED) | (background & HAS_EXTENDED)) !== 0;
      const same = content === sent[to] && cells[from + 1] === sent[to + 1] && background === sent[to + 2];
      if (same && (!hasExtras || this.sentExtras.get(to) === extrasAt(line, x))) continue;
      sent[to] = content;
      sent[to + 1] = cells[from + 1] ?? 0;
      sent[to + 2] = background;
      if (hasExtras) this.sentExtras.set(to, extrasAt(line, x));
      if (first === -1) first = x;
      last = x;
    }
    if (first === -1) return undefined;
    // A span must not cut a wide character in two, neither a new one nor one that the client still shows.
    if (first > 0 && widthAt(cells, first - 1) === 2) first--;
    if (last + 1 < columns && widthAt(cells, last + 1) === 0) last++;
    const runs = encodeRuns(line, first, last, columns);
    const marks = encodeMarks(line, first, last);
    return marks.length > 0 ? [y, first, runs, marks] : [y, first, runs];
  }
}

function extrasAt(line: Line, x: number): string {
  const extended = line._extendedAttrs[x];
  return `${extended?._ext} ${extended?._urlId} ${line._combined[x]}`;
}

export function encodeMarks(line: Line, first: number, last: number): Mark[] {
  const marks: Mark[] = [];
  for (let x = first; x <= last; x++) {
    const background = line._data[x * WORDS_PER_CELL + 2] ?? 0;
    const extended = background & HAS_EXTENDED ? line._extendedAttrs[x] : undefined;
    if (!extended) continue;
    const foreground = line._data[x * WORDS_PER_CELL + 1] ?? 0;
    const [style, colour] = attributesOf(foreground, background) & Attribute.underline ? underlineOf(extended) : [0, 0];
    const link = extended._urlId;
    if (style <= 1 && !colour && !link) continue;
    const open = marks.at(-1);
    if (open && open[0] + open[1] === x && open[2] === style && open[3] === colour && open[4] === link) open[1]++;
    else marks.push([x, 1, style, colour, link]);
  }
  return marks;
}

/** The cells from `first` to `last`, both included, of a line in a pane that is `columns` wide. */
export function encodeRuns(line: Line, first: number, last: number, columns: number): Run[] {
  const cells = line._data;
  const runs: Run[] = [];
  let open: Run | undefined;
  let openForeground = 0;
  let openBackground = 0;
  for (let x = first; x <= last; x++) {
    const content = cells[x * WORDS_PER_CELL] ?? 0;
    const foreground = cells[x * WORDS_PER_CELL + 1] ?? 0;
    const background = cells[x * WORDS_PER_CELL + 2] ?? 0;
    const width = content >> WIDTH_SHIFT;
    const isWide = width === 2 && x + 1 < columns && widthAt(cells, x + 1) === 0;
    // Half of a wide character, left over by an erase or a resize, shows as a blank.
    const isWhole = width === 1 || isWide;
    const combined = isWhole && content & IS_COMBINED ? line._combined[x] : undefined;
    const text = combined ?? String.fromCodePoint((isWhole && content & CODE_POINT) || 0x20);
    const standsAlone = isWide || combined !== undefined;
    if (open && !standsAlone && foreground === openForeground && background === openBackground) {
      open[0] += text;
      continue;
    }
    const run: Run = [text, colourOf(foreground), colourOf(background), attributesOf(foreground, background)];
    if (standsAlone) run[4] = width;
    runs.push(run);
    open = standsAlone ? undefined : run;
    openForeground = foreground;
    openBackground = background;
    if (isWide) x++;
  }
  return runs;
}
