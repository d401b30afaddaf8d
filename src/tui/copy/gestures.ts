import type { MouseEvent } from '../../protocol/panes/methods.ts';

/** The usual default of desktops. */
export const DOUBLE_CLICK_MS = 400;
/** What a terminal scrolls for one notch. */
const WHEEL_ROWS = 3;

export interface Point {
  x: number;
  y: number;
}

/** One object for the whole of a drag. */
export interface Drag {
  from: Point;
  unit: 'character' | 'word' | 'line';
  isBlock: boolean;
}

export type Gesture =
  | { kind: 'wheel'; rows: number }
  | { kind: 'click'; at: Point }
  | { kind: 'drag'; drag: Drag; to: Point }
  | { kind: 'drop' };

const UNITS = ['character', 'word', 'line'] as const;

/** Tells clicks, double clicks and drags apart. It outlives copy mode, which a first click does not open. */
export class Gestures {
  private last?: { pane: string; drag: Drag; clicks: number; at: number; state: 'down' | 'dragging' | 'up' };

  of(pane: string, { kind, button, x, y, ctrl }: MouseEvent, now = performance.now()): Gesture | undefined {
    const last = this.last?.pane === pane ? this.last : undefined;
    const point = { x, y };
    const isAtStart = last?.drag.from.x === x && last.drag.from.y === y;
    if (kind === 'press' && button === 'left') {
      const clicks = last && isAtStart && now - last.at < DOUBLE_CLICK_MS ? (last.clicks + 1) % UNITS.length : 0;
      const drag: Drag = { from: point, unit: UNITS[clicks] ?? 'character', isBlock: ctrl };
      this.last = { pane, drag, clicks, at: now, state: clicks > 0 ? 'dragging' : 'down' };
      return clicks > 0 ? { kind: 'drag', drag, to: point } : { kind: 'click', at: point };
    }
    if (kind === 'press') {
      if (button !== 'wheel-up' && button !== 'wheel-down') return undefined;
      return { kind: 'wheel', rows: button === 'wheel-up' ? -WHEEL_ROWS : WHEEL_ROWS };
    }
    if (!last || last.state === 'up' || (button !== 'left' && button !== 'none')) return undefined;
    // Motion with no button held means that the release was lost.
    if (kind === 'release' || button === 'none') {
      const wasDragging = last.state === 'dragging';
      last.state = 'up';
      return wasDragging ? { kind: 'drop' } : undefined;
    }
    if (last.state === 'down' && isAtStart) return undefined;
    last.state = 'dragging';
    // What follows a drag is no double click.
    if (!isAtStart) last.at = Number.NEGATIVE_INFINITY;
    return { kind: 'drag', drag: last.drag, to: point };
  }
}
