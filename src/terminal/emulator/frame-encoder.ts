import { Attribute, type Frame, type Mark, type Run, type Span } from '../../protocol/screen.ts';
import type { Emulator } from './emulator.ts';
import { ScreenChanges } from './screen-changes.ts';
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
  private readonly changes = new ScreenChanges();
  private sentCursor = '';
  private sentModes: Pick<Frame, 'pointer' | 'title' | 'keypad'> = {};
  /** The emulator's own lines at the last frame, which show how far it has scrolled since. */
  private readonly lines: (Line | undefined)[] = [];

  constructor(private readonly id: string) {}

  /** Undefined when the client is up to date. */
  next(emulator: Emulator): Frame | undefined {
    const { columns, rows } = emulator.size;
    const frame: Frame = { id: this.id, spans: [], cursor: emulator.cursor };
    if (this.changes.follow(emulator)) {
      this.lines.length = 0;
      frame.size = [columns, rows];
    }
    const scroll = this.lines.indexOf(emulator.line(0));
    if (scroll > 0) {
      frame.scroll = scroll;
      // As the client will. A wrong guess costs only bytes, since every row is compared afterwards.
      this.changes.moveUp(scroll);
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

  private changedSpan(line: Line, y: number): Span | undefined {
    if (!this.changes.find(line, y)) return undefined;
    const { first, last, columns } = this.changes;
    const runs = encodeRuns(line, first, last, columns);
    const marks = encodeMarks(line, first, last);
    return marks.length > 0 ? [y, first, runs, marks] : [y, first, runs];
  }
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
