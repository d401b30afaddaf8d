import { PALETTE, RGB } from '../../../../protocol/screen.ts';
import { hasTrueColour } from '../../../app/terminal.ts';

/** The backgrounds of added and removed lines, and of the words in them that changed. */
export type Tints = Record<'+' | '-', { line: number; word: number }>;

const GREEN = [46, 180, 80];
const RED = [248, 70, 70];
/** How much of those goes into the terminal's own background. */
const SHARES = { line: 0.15, word: 0.38 };

const indexed = (line: number, word: number): Tints['+'] => ({ line: PALETTE | line, word: PALETTE | word });
/** Of the 256 colours. Those have no dark green or red that is faint enough to read coloured text on. */
const ON_LIGHT: Tints = { '+': indexed(194, 157), '-': indexed(224, 217) };

function blended(background: number[], colour: number[]): Tints['+'] {
  const mix = (share: number): number =>
    RGB | background.reduce((rgb, own, at) => (rgb << 8) | Math.round(own + ((colour[at] ?? 0) - own) * share), 0);
  return { line: mix(SHARES.line), word: mix(SHARES.word) };
}

/**
 * `background` is as the terminal gave it, such as "rgb:ffff/ffff/ffff". If it gave none, there are no tints, since none
 * would suit both a dark and a light theme.
 */
export function tintsFor(background: string | undefined, env: NodeJS.ProcessEnv): Tints | undefined {
  if (!background || env.NO_COLOR) return undefined;
  const digits = background.slice('rgb:'.length).split('/');
  const channels = digits.map((hex) => (255 * Number.parseInt(hex, 16)) / (16 ** hex.length - 1));
  if (hasTrueColour(env)) return { '+': blended(channels, GREEN), '-': blended(channels, RED) };
  if (!env.TERM?.includes('256')) return undefined;
  const [red = 0, green = 0, blue = 0] = channels;
  return 0.3 * red + 0.59 * green + 0.11 * blue > 128 ? ON_LIGHT : undefined;
}
