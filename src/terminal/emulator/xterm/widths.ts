import type { IUnicodeVersionProvider } from '@xterm/headless';
import { eastAsianWidth } from 'get-east-asian-width';

type Width = 0 | 1 | 2;

const ZERO_WIDTH_JOINER = 0x200d;
const EMOJI_PRESENTATION = 0xfe0f;
const FIRST_COMBINING = 0x300;
const INVISIBLE = /[\p{Mn}\p{Me}\p{Cf}\u1160-\u11ff]/u;
const PICTOGRAPH = /\p{Extended_Pictographic}/u;
const SKIN_TONE = /\p{Emoji_Modifier}/u;
const FLAG_HALF = /\p{Regional_Indicator}/u;

/** What the glyph so far can go on with. */
const Kind = { plain: 1, pictograph: 2, joiner: 3, flagHalf: 4, keycap: 5 } as const;

/** xterm's packing of a character's properties. */
const pack = (kind: number, width: number, joins: boolean): number => (kind << 3) | (width << 1) | (joins ? 1 : 0);
const widthIn = (properties: number): number => (properties >> 1) & 3;
const kindIn = (properties: number): number => properties >> 3;

function classify(code: number): number {
  const character = String.fromCodePoint(code);
  if (INVISIBLE.test(character) && code >= FIRST_COMBINING) return pack(Kind.plain, 0, false);
  if (FLAG_HALF.test(character)) return pack(Kind.flagHalf, 1, false);
  if (/[\d#*]/.test(character)) return pack(Kind.keycap, 1, false);
  return pack(PICTOGRAPH.test(character) ? Kind.pictograph : Kind.plain, eastAsianWidth(code), false);
}

/** Filled as characters are met: the expressions above are too slow for a flood of output. */
const known = new Uint8Array(0x20000);

function alone(code: number): number {
  if (code >= known.length) return classify(code);
  known[code] ||= classify(code);
  return known[code];
}

function charProperties(code: number, preceding: number): number {
  const own = alone(code);
  const before = widthIn(preceding);
  if (code < FIRST_COMBINING) return own;
  // xterm forgets the glyph at any escape sequence. A mark after a change of colour still belongs to it.
  if (before === 0) return widthIn(own) === 0 ? pack(Kind.plain, 0, true) : own;
  const kind = kindIn(preceding);
  if (widthIn(own) === 0) {
    if (code === EMOJI_PRESENTATION && (kind === Kind.pictograph || kind === Kind.keycap)) return pack(kind, 2, true);
    return pack(code === ZERO_WIDTH_JOINER && kind === Kind.pictograph ? Kind.joiner : kind, before, true);
  }
  if (kind === Kind.flagHalf && kindIn(own) === Kind.flagHalf) return pack(Kind.plain, 2, true);
  const continuesEmoji =
    (kind === Kind.joiner && kindIn(own) === Kind.pictograph) ||
    (kind === Kind.pictograph && SKIN_TONE.test(String.fromCodePoint(code)));
  return continuesEmoji ? pack(Kind.pictograph, 2, true) : own;
}

/**
 * Character widths from the table that Ink and most agents measure with. xterm's own table predates most emoji, and
 * its grapheme add-on (0.4) gives them one column under Node.
 */
export const WIDTHS: IUnicodeVersionProvider = {
  version: 'spinney',
  wcwidth: (code) => widthIn(alone(code)) as Width,
  charProperties,
};
