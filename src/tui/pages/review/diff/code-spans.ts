import { Attribute } from '../../../../protocol/screen.ts';
import { PLAIN, type Style } from '../../../../terminal/cells/sgr.ts';
import { type Span, styled } from '../../../../terminal/cells/spans.ts';
import type { Range } from '../../../../terminal/cells/text.ts';
import type { TextSearch } from '../../../widgets/text-search.ts';
import { changedWords } from './changed-words.ts';
import type { LineRow } from './rows.ts';
import type { Syntax } from './syntax/syntax.ts';
import type { Tints } from './tints.ts';

const SIGN_STYLES: Record<LineRow['sign'], Style> = { '+': styled('green'), '-': styled('red'), ' ': PLAIN };
const FOUND = styled('yellow', 'inverse', 'bold', 'underline');

/** What there is to colour lines with. */
export interface Colours {
  syntax?: Syntax;
  tints?: Tints;
  search?: TextSearch;
}

/** `text` from `from` to `to`, cut at each edge. `styleAt` is called with places that only grow. */
function cut(text: string, [from, to]: Range, edges: number[], styleAt: (at: number) => Style): Span[] {
  const starts = [...new Set([from, ...edges.filter((at) => at > from && at < to)])].sort((one, other) => one - other);
  return starts.map((start, index): Span => [text.slice(start, starts[index + 1] ?? to), styleAt(start)]);
}

function covers(ranges: Range[], at: number): boolean {
  return ranges.some(([start, end]) => start <= at && at < end);
}

/** Text in one style, with the search's matches on top. */
export function searched(text: string, style: Style, search?: TextSearch): Span[] {
  const found = search?.rangesIn(text) ?? [];
  return cut(text, [0, text.length], found.flat(), (at) => (covers(found, at) ? FOUND : style));
}

/** A line of a CRLF file shows its CR only where that is what changed. */
export function visibleText(row: LineRow): string {
  const { text } = row;
  return text.endsWith('\r') && changedWords(row).at(-1)?.[1] !== text.length ? text.slice(0, -1) : text;
}

/** Of a line's sign, and of the space after its text. */
export function signStyle({ sign }: LineRow, tints?: Tints): Style {
  return tints && sign !== ' ' ? { ...SIGN_STYLES[sign], background: tints[sign].line } : SIGN_STYLES[sign];
}

/**
 * A part of a line. Tints tell what changed, and leave the text to its syntax. Without them the text must tell it too:
 * a removed line is all red, an added one is green between its tokens, and changed words are inverted.
 */
export function codeSpans(row: LineRow, window: Range, { syntax, tints, search }: Colours): Span[] {
  const { sign, text } = row;
  const tint = sign === ' ' ? undefined : tints?.[sign];
  const tokens = (syntax && (tint || sign !== '-') ? syntax.tokensOf(row) : undefined) ?? [];
  const words = changedWords(row);
  const found = search?.rangesIn(text, ...window) ?? [];
  const signed = SIGN_STYLES[sign];
  let next = 0;
  const styleAt = (at: number): Style => {
    while ((tokens[next]?.[0] ?? Number.POSITIVE_INFINITY) <= at) next++;
    if (covers(found, at)) return FOUND;
    const [own, isChanged] = [tokens[next]?.[1], covers(words, at)];
    // Only the theme's plain text is sure to stand out from the stronger tint.
    if (tint) return isChanged ? { ...PLAIN, background: tint.word } : { ...(own ?? PLAIN), background: tint.line };
    if (isChanged) return { ...signed, attributes: Attribute.inverse };
    return own?.foreground ? own : { ...signed, attributes: own?.attributes ?? 0 };
  };
  return cut(text, window, [...tokens.map(([end]) => end), ...words.flat(), ...found.flat()], styleAt);
}
