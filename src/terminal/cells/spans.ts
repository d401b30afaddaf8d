import { sumBy } from 'es-toolkit';
import { printable } from '../../base/text.ts';
import { Attribute, PALETTE, type Run } from '../../protocol/screen.ts';
import { Grid } from './grid.ts';
import { isOneColumnEach } from './one-column.ts';
import { PLAIN, type Style } from './sgr.ts';
import { graphemes, widthOf } from './text.ts';

/** Text in one style, for what is too bulky or changes too often to go through Ink. It may hold anything. */
export type Span = [text: string, style?: Style];

/** From the sixteen that follow the user's theme. */
const COLOURS = { red: 1, green: 2, yellow: 3, blue: 4, magenta: 5, cyan: 6 };
export type Colour = keyof typeof COLOURS;
const TAB_COLUMNS = 4;
/** Longer lines of prose are hard to read. */
export const MAX_PROSE_COLUMNS = 110;

export function styled(colour: Colour | null, ...attributes: (keyof typeof Attribute)[]): Style {
  return {
    foreground: colour ? PALETTE | COLOURS[colour] : 0,
    background: 0,
    attributes: attributes.reduce((bits, name) => bits | Attribute[name], 0),
  };
}

export const BOLD = styled(null, 'bold');
export const DIM = styled(null, 'dim');
export const CHOSEN = styled(null, 'bold', 'inverse');

/** One run for each glyph. Nothing stays invisible: a control character, or one without width, gets a sign. */
export function glyphsOf(spans: Span[]): Run[] {
  const runs: Run[] = [];
  let column = 0;
  for (const [text, { foreground, background, attributes } = PLAIN] of spans) {
    const add = (glyph: string, width: number): void => {
      runs.push([glyph, foreground, background, attributes, width]);
      column += width;
    };
    text.split('\t').forEach((part, index) => {
      for (let gap = index > 0 ? TAB_COLUMNS - (column % TAB_COLUMNS) : 0; gap > 0; gap--) add(' ', 1);
      const safe = printable(part);
      if (isOneColumnEach(safe)) for (const glyph of safe) add(glyph, 1);
      else
        for (const glyph of graphemes(safe)) {
          const width = Math.min(2, widthOf(glyph));
          add(width > 0 ? glyph : '\ufffd', width || 1);
        }
    });
  }
  return runs;
}

/** Always at least one line. Prose breaks after a space where it can. */
export function wrap(glyphs: Run[], columns: number, isProse = false): Run[][] {
  let line: Run[] = [];
  const lines = [line];
  let used = 0;
  for (const glyph of glyphs) {
    if (used + (glyph[4] ?? 1) > columns && line.length > 0) {
      const afterSpace = isProse ? line.findLastIndex(([text]) => text === ' ') + 1 : 0;
      line = afterSpace > 0 ? line.splice(afterSpace) : [];
      lines.push(line);
      used = columnsOf(line);
    }
    line.push(glyph);
    used += glyph[4] ?? 1;
  }
  return lines;
}

/** The same lines as `wrap` gives, for text that fills a screen. Most of it needs only one run for each style. */
export function runsIn(spans: Span[], columns: number): Run[][] {
  if (columns < 1 || !spans.every(([text]) => isOneColumnEach(text))) return wrap(glyphsOf(spans), columns);
  let line: Run[] = [];
  const lines = [line];
  let room = columns;
  for (const [text, style = PLAIN] of spans) {
    for (let at = 0; at < text.length; ) {
      if (room === 0) {
        line = [];
        lines.push(line);
        room = columns;
      }
      const part = text.slice(at, at + room);
      line.push([part, style.foreground, style.background, style.attributes]);
      at += part.length;
      room -= part.length;
    }
  }
  return lines;
}

export function columnsOf(runs: Run[]): number {
  return sumBy(runs, (run) => run[4] ?? run[0].length);
}

/** `left` from the left edge and `right` against the other, with `filler` between. */
export function spread(left: Span[], right: Span[], columns: number, [filler, style]: Span = [' ']): Run[] {
  const inLine = (spans: Span[], room = Number.POSITIVE_INFINITY): Run[] => runsIn(spans, room)[0] ?? [];
  const end = inLine(right);
  const start = inLine(left, columns - columnsOf(end));
  const gap = Math.max(0, columns - columnsOf(start) - columnsOf(end));
  return [...start, ...inLine([[filler.repeat(gap), style]]), ...end];
}

/** A heading, with a line from it to the right edge. */
export function ruled(left: Span[], right: Span[], columns: number): Run[] {
  return spread(left, right, columns, ['─', DIM]);
}

/** Paragraphs, wrapped at words. */
export function prose(paragraphs: Span[][], columns: number): Run[][] {
  return paragraphs.flatMap((spans) => wrap(glyphsOf(spans), columns, true));
}

export function gridOf(lines: Run[][], columns: number, withColour: boolean): Grid {
  const grid = new Grid(columns, lines.length);
  lines.forEach((line, y) => {
    let x = 0;
    for (const run of line) x = grid.put(x, y, withColour ? run : [run[0], 0, 0, run[3], run[4]]);
  });
  return grid;
}
