import { ATTRIBUTE_CODES, COLOUR_VALUE, CUBE_LEVELS, PALETTE, RGB } from '../../protocol/screen.ts';
import { Output } from './output.ts';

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
function writeColour(output: Output, colour: number, base: number, trueColour: boolean): void {
  const value = colour & COLOUR_VALUE;
  if (colour === 0) {
    output.number(base + 9);
  } else if (colour & RGB && trueColour) {
    output.ascii(base === 30 ? '38;2' : '48;2');
    for (let shift = 16; shift >= 0; shift -= 8) {
      output.ascii(';');
      output.number((value >> shift) & 0xff);
    }
  } else if (colour & RGB || value >= 16) {
    output.ascii(base === 30 ? '38;5;' : '48;5;');
    output.number(colour & RGB ? nearestInPalette(channelsOf(value)) : value);
  } else {
    output.number(base + (value < 8 ? value : value + 52));
  }
}

/** Writes the sequence that takes the terminal from one style to another. */
export function changeStyle(output: Output, from: Style, to: Style, trueColour: boolean): void {
  output.ascii('\x1b[');
  const opened = output.length;
  if ((to.foreground | to.background | to.attributes) !== 0) {
    const resets = (from.attributes & ~to.attributes) !== 0;
    const start = resets ? PLAIN : from;
    if (resets) output.ascii('0;');
    const added = to.attributes & ~start.attributes;
    if (added) for (const [bit, on] of ATTRIBUTE_CODES) if (added & bit) output.ascii(`${on};`);
    if (to.foreground !== start.foreground) {
      writeColour(output, to.foreground, 30, trueColour);
      output.ascii(';');
    }
    if (to.background !== start.background) {
      writeColour(output, to.background, 40, trueColour);
      output.ascii(';');
    }
  }
  // The last code needs no semicolon.
  if (output.length > opened) output.length--;
  output.ascii('m');
}

/** The sequence for a style, on a terminal that has none set. */
export function sequenceFor(style: Style): string {
  const output = new Output();
  changeStyle(output, PLAIN, style, false);
  return `${output}`;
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
