import { LRUCache } from 'lru-cache';
import { type Addresses, COLOUR_VALUE, isSafeLink, type Mark, RGB } from '../../protocol/panes/screen.ts';

/** What few cells have. So they keep only its number, in the bits of their attributes from this one up. */
export const DECORATION_SHIFT = 9;
const LAST_NUMBER = 2 ** 22 - 1;
/** Beyond this many, the one that was drawn longest ago becomes plain. */
const MAX_DECORATIONS = 20_000;

export const END_LINK = '\x1b]8;;\x1b\\';

export interface Decoration {
  /** The sequence that refines the cell's underline. */
  underline: string;
  /** The sequence that opens its link. */
  link: string;
}

const decorations = new Map<number, Decoration>();
// Bounded by size, since `max` would set aside room for them all at start-up.
const numbers = new LRUCache<string, number>({
  maxSize: MAX_DECORATIONS,
  sizeCalculation: () => 1,
  dispose: (number) => decorations.delete(number),
});
let lastNumber = 0;

/** 0 for none. */
export function numberFor(decoration: Decoration): number {
  const key = decoration.underline + decoration.link;
  const known = key === '' ? 0 : numbers.get(key);
  if (known !== undefined) return known;
  lastNumber = (lastNumber % LAST_NUMBER) + 1;
  numbers.set(key, lastNumber);
  decorations.set(lastNumber, decoration);
  return lastNumber;
}

export function decorationIn(attributes: number): Decoration | undefined {
  return decorations.get(attributes >> DECORATION_SHIFT);
}

export function decorationOf([, , style, colour, number]: Mark, pane: string, links: Addresses = {}): Decoration {
  const address = links[number];
  const link = address && isSafeLink(address) ? linkSequence(pane, number, address) : '';
  return { underline: underlineSequence(style, colour), link };
}

/** With colons, so that a terminal which does not know them cannot take their numbers for other attributes. */
function underlineSequence(style: number, colour: number): string {
  const value = colour & COLOUR_VALUE;
  const channels = colour & RGB ? `2::${value >> 16}:${(value >> 8) & 0xff}:${value & 0xff}` : `5:${value}`;
  return (style > 1 ? `\x1b[4:${style | 0}m` : '') + (colour ? `\x1b[58:${channels}m` : '');
}

/** Terminals light up all the cells of one id together, so each pane's ids are its own. */
function linkSequence(pane: string, number: number, address: string): string {
  return `\x1b]8;id=${pane.replace(/\W/g, '_')}-${number | 0};${address}\x1b\\`;
}
