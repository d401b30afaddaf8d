import { reportOf } from '../../base/errors.ts';
import { Timers } from '../../base/timers.ts';
import type { Size } from '../../protocol/api.ts';
import type { Drawing } from '../../terminal/cells/compositor.ts';
import type { Rect } from '../../terminal/cells/geometry.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import { commandIn } from '../../terminal/input/key-names.ts';
import type { PaneOverlay } from '../app/state.ts';
import type { Ui } from '../app/ui.ts';
import type { Hint } from '../widgets/keys.tsx';
import { CopyState } from './copy-state.ts';
import { drawCopyMode } from './draw.ts';
import { DOUBLE_CLICK_MS, type Gesture, Pointer } from './gestures.ts';
import { type History, NotLoaded, openHistory } from './history.ts';
import { press } from './keys.ts';

/** Keys that wait for a page. Any more are dropped. */
const MAX_WAITING_STEPS = 2000;
/** How far from the view lines are fetched before they are needed. */
const READ_AHEAD_LINES = 500;
/** A drag beyond the edge scrolls this often, by as many rows as it is beyond. */
const DRAG_SCROLL_MS = 40;
/** While pages stream in for a search, its count is redrawn this often. */
const PROGRESS_MS = 100;

/** The link to the pane's host is down, or has been, and the server's snapshot went with it. */
const CUT_OFF_CODES = ['offline', 'no-history'];

/** For the status bar, which drops those before the last when they do not fit. */
const HINTS = {
  moving: { '? /': 'search', v: 'select', V: 'lines', 'Ctrl+v': 'block', 'g G': 'oldest, newest', q: 'leave' },
  found: { 'n N': 'next, previous', '? /': 'search', v: 'select', Y: 'copy line', q: 'leave' },
  selecting: { y: 'copy', o: 'other end', Esc: 'deselect', q: 'leave' },
  searching: { Enter: 'go there', Esc: 'cancel' },
};

interface Step {
  run(state: CopyState, pointer: Pointer): void;
  /** For when an earlier step has left the mode. */
  instead?(): void;
  /** It was never meant for copy mode, so it must happen even if that fails. */
  isForProgram?: boolean;
}

/**
 * Copy mode on one pane. Keys and gestures are steps that run in order: one that needs a line which has not arrived
 * holds up those after it, and runs again when the line is there.
 */
export class CopyMode implements PaneOverlay {
  private readonly steps: Step[] = [];
  private readonly timers = new Timers();
  private readonly closed = new AbortController();
  private open?: { state: CopyState; pointer: Pointer };
  private size: Size = { columns: 80, rows: 24 };
  private isWaiting = true;
  private isLoadingAll = false;

  constructor(
    private readonly ui: Ui,
    private readonly session: string,
    /** Only the mouse has opened it, so the keyboard still belongs to the program. */
    private isByMouse: boolean,
  ) {
    this.inBackground(openHistory(ui.client, session, this.closed.signal).then((history) => this.start(history)));
  }

  get title(): string {
    return this.isByMouse ? 'scrollback' : 'copy mode';
  }

  get hints(): Hint[] {
    const state = this.open?.state;
    if (this.isByMouse)
      return Object.entries({
        drag: 'copy',
        [this.ui.keyHint('copyMode')]: 'search and select',
        'Esc or typing': 'back',
      });
    if (state?.prompt) return Object.entries(HINTS.searching);
    if (state?.mark) return Object.entries(HINTS.selecting);
    return Object.entries(state?.matches ? HINTS.found : HINTS.moving);
  }

  input(input: Input): void {
    const name = commandIn(input);
    const instead = (): void => this.ui.typeInto(this.session, input);
    // A stalled link must not keep the user in.
    const givesUp = name === 'Ctrl+c' || (this.steps.length === 0 && (name === 'Esc' || name === 'q'));
    if (this.isByMouse) this.besideMouse(input, name, instead);
    else if (this.isWaiting && givesUp) this.abandon();
    else this.add({ run: (state) => press(state, input), instead });
  }

  gesture(gesture: Gesture): void {
    this.add({ run: (state, pointer) => this.follow(gesture, state, pointer) });
  }

  /** Gives it the keyboard, if it had only the mouse. `reopen` is for when a waiting key leaves it first. */
  takeKeys(reopen: () => void): void {
    this.isByMouse = false;
    this.add({ run: () => {}, instead: reopen });
  }

  /** Leaves once the keys before this have had their effect. */
  leaveThen(action: () => void): void {
    const run = (): void => {
      this.leave();
      action();
    };
    this.add({ run, instead: action, isForProgram: this.isByMouse });
  }

  draw(pane: Rect, withColour: boolean): Drawing | undefined {
    this.size = pane;
    const state = this.open?.state;
    if (!state) return undefined;
    state.fit(pane);
    return drawCopyMode(state, pane, { withColour, withCursor: !this.isByMouse, isLoading: this.isWaiting });
  }

  /** Frees all that it holds, here and in the server. */
  dispose(): void {
    this.timers.dispose();
    this.closed.abort();
  }

  private get isClosed(): boolean {
    return this.closed.signal.aborted;
  }

  private start(history: History): void {
    const { ui } = this;
    const effects = {
      copy: (text: string) => ui.attempt(async () => ui.say(await ui.clipboard.copy(text))),
      say: (message: string) => ui.say(message),
      leave: () => this.leave(),
      loadAll: () => this.loadAll(state),
    };
    const state: CopyState = new CopyState(history, this.size, effects, ui);
    this.open = { state, pointer: new Pointer(state) };
    this.runSteps(READ_AHEAD_LINES);
  }

  /** As in a bare terminal, typing goes back to the program. Esc does not reach it, since it would stop an agent. */
  private besideMouse(input: Input, name: string, instead: () => void): void {
    const isScrolled = !this.open?.state.view.isAtBottom;
    const turnPage = (state: CopyState): void => {
      press(state, input);
      if (state.view.isAtBottom) this.leave();
    };
    if (isScrolled && name === 'Esc') this.leaveThen(() => {});
    else if (isScrolled && ['PageUp', 'PageDown'].includes(name)) this.add({ run: turnPage });
    else this.leaveThen(instead);
  }

  private follow(gesture: Gesture, { view }: CopyState, pointer: Pointer): void {
    pointer.apply(gesture);
    const leaveIfIdle = (): void => {
      if (this.isByMouse && view.isAtBottom && !pointer.isDragging) this.leave();
    };
    if (gesture.kind === 'drop') {
      // The selection shows for a moment, in which a third click may still come.
      this.timers.cancel('linger');
      this.timers.after('linger', DOUBLE_CLICK_MS, () => this.add({ run: leaveIfIdle }));
    } else {
      leaveIfIdle();
    }
    const isAtEnd = pointer.overshoot < 0 ? view.top.line === 0 && view.top.cell === 0 : view.isAtBottom;
    if (pointer.overshoot === 0 || isAtEnd) this.timers.cancel('drag');
    else this.timers.after('drag', DRAG_SCROLL_MS, () => this.gesture({ kind: 'wheel', rows: pointer.overshoot }));
  }

  private add(step: Step): void {
    if (this.steps.length < MAX_WAITING_STEPS) this.steps.push(step);
    if (!this.isWaiting) this.runSteps(READ_AHEAD_LINES);
  }

  /** `reach` doubles while a step goes on missing lines, so that a long move takes few round trips. */
  private runSteps(reach: number): void {
    if (!this.open || this.isClosed) return;
    const { state, pointer } = this.open;
    this.isWaiting = false;
    try {
      for (; this.steps.length > 0 && !this.isClosed; this.steps.shift()) this.steps[0]?.run(state, pointer);
      if (this.isClosed) for (const step of this.steps.splice(0)) step.instead?.();
      else this.readAhead(state);
    } catch (thrown) {
      this.isWaiting = true;
      if (thrown instanceof NotLoaded)
        this.inBackground(state.history.load(thrown.line, reach).then(() => this.runSteps(reach * 2)));
      else this.fail(thrown);
    }
    this.ui.redraw();
  }

  private readAhead({ history, view }: CopyState): void {
    // If it fails, the step that needs those lines will say why.
    history.load(view.top.line, READ_AHEAD_LINES, () => this.onPage()).catch(() => {});
  }

  private loadAll({ history, view }: CopyState): void {
    if (this.isLoadingAll) return;
    this.isLoadingAll = true;
    const loading = history.load(view.cursor.line, history.outline.lineCount, () => this.onPage());
    const loaded = loading.finally(() => {
      this.isLoadingAll = false;
    });
    this.inBackground(loaded);
  }

  private onPage(): void {
    if (this.isClosed) return;
    this.timers.after('progress', PROGRESS_MS, () => {
      this.open?.state.showMatch();
      this.ui.redraw();
    });
  }

  private inBackground(work: Promise<void>): void {
    work.catch((error: unknown) => this.fail(error));
  }

  private fail(error: unknown): void {
    if (this.isClosed) return;
    const report = reportOf(error);
    const isCutOff = CUT_OFF_CODES.includes(report.code);
    if (isCutOff && this.open && !this.steps.some((step) => step.isForProgram)) this.stopWaiting();
    else this.abandon();
    if (isCutOff) this.ui.say(`${report.message} ${report.hint}`);
    else this.ui.showError(report);
  }

  /** What has arrived can still be read and copied, and the keys that follow stay away from the program. */
  private stopWaiting(): void {
    this.steps.length = 0;
    this.isWaiting = false;
  }

  /** The keys that were waiting were meant for copy mode, and must not reach the program. */
  private abandon(): void {
    this.leave();
    for (const step of this.steps.splice(0)) if (step.isForProgram) step.instead?.();
  }

  private leave(): void {
    this.dispose();
    this.ui.setOverlay(this.session, null);
  }
}
