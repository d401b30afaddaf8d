import type { Appearance, CellSize } from '../../protocol/panes/methods.ts';
import { CUBE_LEVELS } from '../../protocol/panes/screen.ts';

/** These stand in for what the user's terminal has not said. The colours are xterm's. */
const USUAL_CELL: CellSize = { width: 8, height: 16 };
const USUAL_PALETTE = [
  ...[0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5],
  ...[0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff],
];
const [BLACK, WHITE] = ['rgb:0000/0000/0000', 'rgb:ffff/ffff/ffff'];
const FIRST_GREY = 232;

export function cellSizeOf({ cell }: Appearance): CellSize {
  return cell ?? USUAL_CELL;
}

export function isLight({ background = BLACK }: Appearance): boolean {
  const channels = background.slice('rgb:'.length).split('/');
  const [red = 0, green = 0, blue = 0] = channels.map((hex) => Number.parseInt(hex, 16) / (16 ** hex.length - 1));
  return 0.299 * red + 0.587 * green + 0.114 * blue > 0.5;
}

/** The foreground, the background and the cursor, in the order of OSC 10, 11 and 12. */
export function mainColoursOf(appearance: Appearance): string[] {
  const { foreground = isLight(appearance) ? BLACK : WHITE, background = BLACK, cursor = foreground } = appearance;
  return [foreground, background, cursor];
}

function usualChannels(index: number): number[] {
  const themed = USUAL_PALETTE[index];
  if (themed !== undefined) return [themed >> 16, (themed >> 8) & 0xff, themed & 0xff];
  if (index >= FIRST_GREY) return Array(3).fill(8 + (index - FIRST_GREY) * 10);
  return [36, 6, 1].map((step) => CUBE_LEVELS[Math.floor((index - USUAL_PALETTE.length) / step) % 6] ?? 0);
}

export function paletteColourOf({ palette }: Appearance, index: number): string {
  const usual = usualChannels(index).map((value) => value.toString(16).padStart(2, '0').repeat(2));
  return palette?.[index] ?? `rgb:${usual.join('/')}`;
}
