import { clamp } from 'es-toolkit';
import type { MouseEvent, Position } from '../../protocol/methods/panes.ts';
import type { CopyState } from './copy-state.ts';
import { compare } from './history.ts';
import { pathAt } from './motions.ts';

/** The usual default of desktops. */
export const DOUBLE_CLICK_MS = 400;
/** What a terminal scrolls for one notch. */
const WHEEL_ROWS = 3;
/** What one, two and three clicks select. */
const UNITS = ['character', 'word', 'line'] as const;

interface Point {
  x: number;
  y: number;
}

/** One object for the whole of a drag. */
interface Drag {
  from: Point;
  unit: (typeof UNITS)[number];
  isBlock: boolean;
}

export type Gesture =
  | { kind: 'wheel'; rows: number }
  | { kind: 'click'; at: Point }
  | { kind: 'drag'; drag: Drag; to: Point }
  | { kind: 'drop' };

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

interface Dragging {
  drag: Drag;
  /** The ends of the glyph or word where it began, which stays selected whichever way it goes. */
  origin: [Position, Position];
  to: Point;
}

/** What the mouse does to copy mode. */
export class Pointer {
  private dragging?: Dragging;

  constructor(private readonly state: CopyState) {}

  get isDragging(): boolean {
    return this.dragging !== undefined;
  }

  /** How many rows a drag is above the pane (negative) or below it. */
  get overshoot(): number {
    const y = this.dragging?.to.y ?? 0;
    return y < 0 ? y : Math.max(0, y - this.state.view.size.rows + 1);
  }

  apply(gesture: Gesture): void {
    const { state } = this;
    // A search that is being typed has the cursor.
    if (state.prompt && gesture.kind !== 'wheel') return;
    if (gesture.kind === 'wheel') {
      state.view.scroll(gesture.rows, state.roams);
      if (this.dragging) this.extend(this.dragging);
    } else if (gesture.kind === 'click') {
      state.view.moveTo(this.placeAt(gesture.at));
      state.mark = state.copied = this.dragging = undefined;
    } else if (gesture.kind === 'drag') {
      const { drag, to } = gesture;
      const origin = this.dragging?.drag === drag ? this.dragging.origin : this.unitAt(drag, drag.from);
      this.extend({ drag, origin, to });
    } else if (this.dragging) {
      const { selection } = state;
      state.copied = selection && state.copy(selection) ? selection : undefined;
      state.mark = this.dragging = undefined;
    }
  }

  private extend(dragging: Dragging): void {
    const { drag, origin, to } = dragging;
    const [first, last] = this.unitAt(drag, to);
    const shape = drag.unit === 'line' ? 'lines' : drag.isBlock ? 'block' : 'characters';
    const [anchor, head] = compare(first, origin[0]) < 0 ? [origin[1], first] : [origin[0], last];
    // Not `moveTo`: a word may run on beyond the pane, and the text must not slide under the pointer.
    this.state.view.cursor = head;
    this.state.view.goal = this.state.copied = undefined;
    this.state.mark = { shape, anchor };
    this.dragging = dragging;
  }

  private unitAt({ unit, isBlock }: Drag, point: Point): [Position, Position] {
    const place = this.placeAt(point, !isBlock);
    return unit === 'word' ? pathAt(this.state.history, place) : [place, place];
  }

  /** With `flows`, a point above the text is at the start of the first row, and one below at the end of the last. */
  private placeAt({ x, y }: Point, flows = false): Position {
    const { view } = this.state;
    const { rows } = view;
    const row = rows[clamp(y, 0, rows.length - 1)] ?? view.rowOf(view.top);
    if (!flows || rows[y]) return view.at(row, x);
    return view.at(row, y < 0 ? 0 : view.size.columns);
  }
}
