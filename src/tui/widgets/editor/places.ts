import { graphemes } from '../../../terminal/cells/text.ts';
import type { Field } from './state.ts';

/** An offset in the text, found from the cursor. */
export type Place = (field: Field) => number;

/** No glyph is longer. */
const GLYPH_CHARS = 32;
/** A longer word takes a second key. */
const WORD_CHARS = 10_000;
// A lookbehind is matched from right to left, so these read only as far back as the word goes.
const WORD_BEHIND = /(?<=((?:[\p{L}\p{N}_]\p{M}*)*[^\p{L}\p{N}_]*))/uy;
const UNSPACED_BEHIND = /(?<=(\S*\s*))/y;
const WORD_AHEAD = /^[^\p{L}\p{N}_]*(?:[\p{L}\p{N}_]\p{M}*)*/u;

function behind(pattern: RegExp, before: string): number {
  const near = before.slice(-WORD_CHARS).replace(/^[\udc00-\udfff]/, '');
  pattern.lastIndex = near.length;
  return before.length - (pattern.exec(near)?.[1]?.length ?? 0);
}

export const glyphLeft: Place = ({ before }) =>
  before.length - (graphemes(before.slice(-GLYPH_CHARS)).at(-1)?.length ?? 0);

export const glyphRight: Place = ({ before, after }) =>
  before.length + (graphemes(after.slice(0, GLYPH_CHARS))[0]?.length ?? 0);

export const wordLeft: Place = ({ before }) => behind(WORD_BEHIND, before);

/** Takes a path or an option whole. */
export const spaceLeft: Place = ({ before }) => behind(UNSPACED_BEHIND, before);

export const wordRight: Place = ({ before, after }) => {
  const near = after.slice(0, WORD_CHARS).replace(/[\ud800-\udbff]$/, '');
  return before.length + (WORD_AHEAD.exec(near)?.[0].length ?? 0);
};

export const lineStart: Place = ({ before }) => before.lastIndexOf('\n') + 1;

export const lineEnd: Place = ({ before, after }) => before.length + `${after}\n`.indexOf('\n');

/** From the start of a line, the end of the one above. */
export const lineLeft: Place = (field) => Math.min(lineStart(field), glyphLeft(field));

export const lineRight: Place = (field) => Math.max(lineEnd(field), glyphRight(field));

export const textStart: Place = () => 0;

export const textEnd: Place = ({ before, after }) => before.length + after.length;
