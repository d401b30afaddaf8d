import { Attribute } from '../../../../protocol/panes/screen.ts';
import { PLAIN, type Style } from '../../../../terminal/cells/sgr.ts';
import { DIM, type Span, styled } from '../../../../terminal/cells/spans.ts';
import type { Range } from '../../../../terminal/cells/text.ts';
import type { LineRow, Row } from './rows.ts';

/** Foregrounds only: no background would suit both a dark and a light theme. */
export const LINE_STYLES: Record<LineRow['sign'], Style> = { '+': styled('green'), '-': styled('red'), ' ': PLAIN };
const FOUND = styled('yellow', 'inverse', 'bold', 'underline');

/** The part of `text` in `window`, with changed words inverted and search matches on top of those. */
export function marked(text: string, style: Style, words: Range[], found: Range[], window?: Range): Span[] {
  const [from, to] = window ?? [0, text.length];
  const inside = [...words, ...found].flat().filter((at) => at > from && at < to);
  const edges = [...new Set([from, ...inside, to])].sort((one, other) => one - other);
  const covers = (ranges: Range[], at: number): boolean => ranges.some(([start, end]) => start <= at && at < end);
  const changed = { ...style, attributes: style.attributes | Attribute.inverse };
  return edges.slice(1).map((end, index): Span => {
    const start = edges[index] ?? from;
    return [text.slice(start, end), covers(found, start) ? FOUND : covers(words, start) ? changed : style];
  });
}

/** A line of a CRLF file shows its CR only where that is what changed. */
export function visibleText({ text }: LineRow, words: Range[]): string {
  return text.endsWith('\r') && words.at(-1)?.[1] !== text.length ? text.slice(0, -1) : text;
}

/** A hunk's ranges, and the function that it is in. */
export function hunkSpans({ text }: Extract<Row, { kind: 'hunk' }>): Span[] {
  const end = text.indexOf('@@', 2) + 2;
  return [
    [text.slice(0, end), styled('cyan')],
    [text.slice(end), DIM],
  ];
}
