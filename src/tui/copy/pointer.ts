import type { Position } from '../../protocol/scrollback/methods.ts';
import type { CopyState } from './copy-state.ts';
import type { Drag, Gesture, Point } from './gestures.ts';
import { compare } from './history.ts';
import { pathAt } from './motions.ts';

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
    const row = rows[Math.max(0, Math.min(y, rows.length - 1))] ?? view.rowOf(view.top);
    if (!flows || rows[y]) return view.at(row, x);
    return view.at(row, y < 0 ? 0 : view.size.columns);
  }
}
