import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { unlessFailing } from '../../base/errors.ts';
import { writePrivately } from '../../base/state-file.ts';
import type { Appearance } from '../../protocol/methods/panes.ts';

const COLOUR = /^rgb:([\da-f]{1,4}\/){2}[\da-f]{1,4}$/i;
const MAX_CELL_PIXELS = 999;

const isColour = (value: unknown): boolean => typeof value === 'string' && COLOUR.test(value);
const isPixels = (value: number): boolean => Number.isInteger(value) && value >= 1 && value <= MAX_CELL_PIXELS;

/** Only what is well formed, since it ends up in replies to programs. */
function checked(told: Appearance): Appearance {
  const { palette, cell } = told;
  const kept: Appearance = {};
  for (const name of ['foreground', 'background', 'cursor'] as const) if (isColour(told[name])) kept[name] = told[name];
  const colours = Object.entries(palette ?? {}).filter(([at, colour]) => /^\d{1,3}$/.test(at) && isColour(colour));
  if (colours.length > 0) kept.palette = Object.fromEntries(colours);
  if (cell && isPixels(cell.width) && isPixels(cell.height)) kept.cell = { width: cell.width, height: cell.height };
  return kept;
}

/** What the user's terminal looks like. It is stored, since an agent may ask before any client has attached. */
export class KeptAppearance {
  current: Appearance;
  private readonly path: string;
  private saved = Promise.resolve();

  constructor(stateDir: string) {
    this.path = join(stateDir, 'terminal.json');
    this.current = unlessFailing(() => checked(JSON.parse(readFileSync(this.path, 'utf8')).appearance)) ?? {};
  }

  /** What a terminal leaves unsaid stays as the last one told it. Returns whether anything changed. */
  merge(told: Appearance): boolean {
    const appearance = { ...this.current, ...checked(told) };
    if (isDeepStrictEqual(appearance, this.current)) return false;
    this.current = appearance;
    // A failure costs little: each client tells it again.
    this.saved = this.saved
      .then(() => writePrivately(this.path, JSON.stringify({ version: 1, appearance })))
      .catch(() => {});
    return true;
  }
}
