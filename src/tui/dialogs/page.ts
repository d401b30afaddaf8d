import type { Cursor } from '../../protocol/screen.ts';
import type { Layer } from '../draw/compositor.ts';
import type { Regions } from '../draw/regions.ts';
import type { Rect } from '../geometry.ts';
import type { Input } from '../input/decoder.ts';
import type { Hint } from '../views/key-hints.tsx';

export interface Drawing {
  layers: Layer[];
  cursor: Cursor | null;
}

/** Takes the place of the sidebar and the tiles, and brings its own keys. An action closes it, as it does any dialog. */
export interface Page {
  kind: 'page';
  /** For a page whose keys ask questions, to come back to after a no. */
  reopen?(): void | Promise<void>;
  input(input: Input): void;
  /** `screen` is all but the status bar. */
  draw(screen: Rect, regions: Regions): Drawing;
}

export function leavesPage(keyName: string): boolean {
  return keyName === 'Esc' || keyName === 'q' || keyName === 'Ctrl+c';
}

/** How many lines a key scrolls a page that shows `rows` of them. */
export function scrollFor(name: string, rows: number): number | undefined {
  const steps: [string[], number][] = [
    [['Down', 'j'], 1],
    [['Up', 'k'], -1],
    [['PageDown', ' '], rows],
    [['PageUp'], -rows],
    [['End', 'G'], Number.MAX_SAFE_INTEGER],
    [['Home', 'g'], Number.MIN_SAFE_INTEGER],
  ];
  return steps.find(([names]) => names.includes(name))?.[1];
}

/** For a page that is only read, which shows `rows` of its `lines` from `top`. */
export function readingHints(lines: number, top: number, rows: number): Hint[] {
  const below = lines - top - rows;
  const scrolling: Hint[] = lines > rows ? [['↑ ↓', below > 0 ? `${below} more` : 'scroll']] : [];
  return [...scrolling, ['Esc', 'close']];
}
