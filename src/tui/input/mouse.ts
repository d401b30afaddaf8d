import type { MouseEvent } from '../../protocol/methods/panes.ts';
import { hasEnded, type SessionInfo } from '../../protocol/sessions.ts';
import { contains, insideOf, isTooSmall, type Rect } from '../../terminal/cells/geometry.ts';
import { moveBorder, moveSidebarBorder, zoom } from '../app/actions/arrange.ts';
import { sessionWith } from '../app/state.ts';
import type { Ui } from '../app/ui.ts';
import { mouseOverPane } from '../copy/actions.ts';
import { DOUBLE_CLICK_MS } from '../copy/gestures.ts';
import { type Layout, layOut } from '../layout/screen.ts';
import type { Tile } from '../layout/tiling.ts';
import { layOutSidebar } from '../sidebar/layout.ts';
import { stepInBacklog } from '../sidebar/list.ts';

const WHEEL_STEPS: Partial<Record<MouseEvent['button'], number>> = { 'wheel-up': -1, 'wheel-down': 1 };

type Taker = (event: MouseEvent) => void;

export function isClick({ kind, button }: MouseEvent): boolean {
  return kind === 'press' && button !== 'none' && !button.startsWith('wheel');
}

/** Decides where each mouse event goes. What takes a press gets all that follows, until the release. */
export class Mouse {
  private grab?: Taker;
  private titleClick?: { x: number; y: number; at: number };

  constructor(private readonly ui: Ui) {}

  route(event: MouseEvent): void {
    if (event.kind !== 'press' && event.button !== 'none') {
      this.grab?.(event);
      if (event.kind === 'release') this.grab = undefined;
      return;
    }
    const taker = this.takerOf(event);
    if (isClick(event)) this.grab = taker;
    taker?.(event);
  }

  private takerOf(event: MouseEvent): Taker | undefined {
    const { state } = this.ui;
    if (isTooSmall(state.size)) return undefined;
    if (state.dialog) return (each) => this.overDialog(each);
    // By place, since the first click may have brought another title there.
    if (isClick(event) && this.isSecondClick(event)) {
      zoom(this.ui);
      return undefined;
    }
    const layout = layOut(state);
    const { sidebar, tiles } = layout;
    if (sidebar && contains(sidebar, event)) return (each) => this.overSidebar(sidebar, each);
    const tile = tiles.find(({ rect }) => contains(rect, event));
    const session = sessionWith(state, tile?.id);
    if (!tile || !session) return undefined;
    if (!contains(insideOf(tile.rect), event)) return isClick(event) ? this.onFrame(layout, tile, event) : undefined;
    if (!tile.previewOf && !session.queued) return this.inPane(session, insideOf(tile.rect), event);
    if (isClick(event)) this.clickTitle(tile, event);
    return undefined;
  }

  private focus(id: string): void {
    this.ui.update({ inSidebar: false, isFiltering: false });
    this.ui.focus(id);
  }

  /** Only lists scroll: in a form the arrows would change what was entered. */
  private overDialog({ kind, button, x, y }: MouseEvent): void {
    const step = WHEEL_STEPS[button];
    const { dialog } = this.ui.state;
    if (button === 'left' && kind !== 'release' && dialog?.kind === 'page')
      dialog.point({ x, y, isDrag: kind === 'move' });
    if (step && (dialog?.kind === 'page' || dialog?.kind === 'list'))
      dialog.input({ key: step < 0 ? '\x1b[A' : '\x1b[B' });
  }

  private overSidebar(sidebar: Rect, event: MouseEvent): void {
    const { ui } = this;
    const { lines, above, below } = layOutSidebar(ui.state, sidebar);
    const id = lines[event.y]?.session;
    const step = WHEEL_STEPS[event.button];
    const scrollTo = (top: number): void => ui.update({ sidebarScroll: { top, focus: ui.state.focus } });
    if (id && isClick(event)) {
      this.focus(id);
      scrollTo(above);
    } else if (step && [id, ui.state.focus].every((each) => sessionWith(ui.state, each)?.queued)) {
      stepInBacklog(ui, step);
    } else if (step && above + below > 0) {
      scrollTo(above + step);
    }
  }

  /** A tile's title or left edge. A drag moves the border there, a click focuses, and two zoom. */
  private onFrame({ borders, sidebar }: Layout, tile: Tile, press: MouseEvent): Taker {
    const { ui } = this;
    const border = borders.find(({ rect }) => contains(rect, press));
    let hasMoved = false;
    return (event) => {
      if (event.kind === 'move') {
        hasMoved = true;
        if (border) moveBorder(ui, border, event[border.axis]);
        else if (press.x === sidebar?.columns) moveSidebarBorder(ui, event.x);
      } else if (event.kind === 'release' && !hasMoved) {
        this.clickTitle(tile, press);
      }
    };
  }

  private clickTitle({ id }: Tile, { x, y }: MouseEvent): void {
    this.titleClick = { x, y, at: performance.now() };
    this.focus(id);
  }

  private isSecondClick({ x, y }: MouseEvent): boolean {
    const first = this.titleClick;
    this.titleClick = undefined;
    return first?.y === y && Math.abs(first.x - x) <= 1 && performance.now() - first.at < DOUBLE_CLICK_MS;
  }

  private inPane(session: SessionInfo, pane: Rect, first: MouseEvent): Taker | undefined {
    const { ui } = this;
    const { id } = session;
    const hadFocus = ui.state.focus === id && !ui.state.inSidebar;
    if (isClick(first)) this.focus(id);
    const inside = (event: MouseEvent): MouseEvent => ({ ...event, x: event.x - pane.x, y: event.y - pane.y });
    if (!this.isProgramsOwn(session, first)) return (event) => mouseOverPane(ui, session, inside(event));
    // The click that brings the focus must not also answer whatever an agent is asking under the pointer.
    if (!hadFocus && !first.button.startsWith('wheel')) return undefined;
    return (event) => ui.client.tell('mouse', { session: id, event: inside(event) });
  }

  /** Shift or Alt keeps the mouse from a program, as in a bare terminal. */
  private isProgramsOwn({ id, state }: SessionInfo, { button, shift, alt }: MouseEvent): boolean {
    if (hasEnded(state) || this.ui.state.overlays[id] || shift || alt) return false;
    const mode = this.ui.pointerModes.get(id) ?? 'none';
    return mode === 'wheel' ? button.startsWith('wheel') : mode !== 'none';
  }
}
