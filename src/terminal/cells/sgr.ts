import { ATTRIBUTE_CODES, COLOUR_VALUE, CUBE_LEVELS, PALETTE, RGB } from '../../protocol/screen.ts';

export interface Style {
  foreground: number;
  background: number;
  attributes: number;
}

export const PLAIN: Readonly<Style> = { foreground: 0, background: 0, attributes: 0 };

export function channelsOf(rgb: number): number[] {
  return [(rgb >> 16) & 0xff, (rgb >> 8) & 0xff, rgb & 0xff];
}

/** With colons, so that a terminal which does not know a code cannot take these numbers for other attributes. */
export function colourWithColons(colour: number): string {
  return colour & RGB ? `2::${channelsOf(colour).join(':')}` : `5:${colour & COLOUR_VALUE}`;
}

/** The nearer of the closest colour in the 6x6x6 cube and the closest grey. */
function nearestInPalette(channels: number[]): number {
  const distance = (to: number[]): number => channels.reduce((sum, value, i) => sum + (value - (to[i] ?? 0)) ** 2, 0);
  const steps = channels.map((value) => (value < 48 ? 0 : Math.max(1, Math.floor((value - 35) / 40))));
  const mean = channels.reduce((sum, value) => sum + value) / 3;
  const greyStep = Math.min(23, Math.max(0, Math.round((mean - 8) / 10)));
  const grey = 8 + greyStep * 10;
  const greyIsNearer = distance([grey, grey, grey]) < distance(steps.map((step) => CUBE_LEVELS[step] ?? 0));
  return greyIsNearer ? 232 + greyStep : 16 + steps.reduce((index, step) => index * 6 + step);
}

/** `base` is 30 for a foreground and 40 for a background. */
function colourCode(colour: number, base: number, trueColour: boolean): string {
  if (colour === 0) return `${base + 9}`;
  const value = colour & COLOUR_VALUE;
  if (colour & RGB && trueColour) return `${base + 8};2;${value >> 16};${(value >> 8) & 0xff};${value & 0xff}`;
  if (colour & RGB) return `${base + 8};5;${nearestInPalette(channelsOf(value))}`;
  if (value < 16) return `${base + (value < 8 ? value : value + 52)}`;
  return `${base + 8};5;${value}`;
}

/** The sequence that takes the terminal from one style to another. */
export function changeStyle(from: Style, to: Style, trueColour: boolean): string {
  if ((to.foreground | to.background | to.attributes) === 0) return '\x1b[m';
  const resets = (from.attributes & ~to.attributes) !== 0;
  const start = resets ? PLAIN : from;
  let codes = resets ? ';0' : '';
  const added = to.attributes & ~start.attributes;
  if (added) for (const [bit, on] of ATTRIBUTE_CODES) if (added & bit) codes += `;${on}`;
  if (to.foreground !== start.foreground) codes += `;${colourCode(to.foreground, 30, trueColour)}`;
  if (to.background !== start.background) codes += `;${colourCode(to.background, 40, trueColour)}`;
  return `\x1b[${codes.slice(1)}m`;
}

/** Applies one code of those that Ink writes: attributes and the sixteen theme colours. */
export function applyCode(style: Style, code: number): void {
  if (code === 0) Object.assign(style, PLAIN);
  for (const [bit, on, off] of ATTRIBUTE_CODES) {
    if (code === on) style.attributes |= bit;
    if (code === off) style.attributes &= ~bit;
  }
  const digit = code % 10;
  const colour = digit === 9 ? 0 : PALETTE | (code >= 90 ? digit + 8 : digit);
  if (code - digit === 30 || code - digit === 90) style.foreground = colour;
  if (code - digit === 40 || code - digit === 100) style.background = colour;
}
