import { isDeepStrictEqual } from 'node:util';
import { pick } from 'es-toolkit';
import { type Client, serverGone } from '../../client/client.ts';
import type { Params, Size } from '../../protocol/api.ts';
import type { Appearance } from '../../protocol/methods/panes.ts';
import { hasEnded, type SavedLayout } from '../../protocol/sessions.ts';
import { isTooSmall } from '../../terminal/cells/geometry.ts';
import { type Input, inputReader } from '../../terminal/input/decoder.ts';
import { mouseEventIn } from '../../terminal/input/mouse.ts';
import { Keyboard } from '../input/keyboard.ts';
import { paneSizes } from '../layout/screen.ts';
import { followPrompts, promptSizeIn } from '../pages/passphrase.tsx';
import { Display } from './display.ts';
import { toSaved } from './saved-state.ts';
import { panesIn } from './screen-layers.tsx';
import { focusedSession, modalOnTop, type UiState, withSize } from './state.ts';
import { alertSequence, Terminal, type TerminalModes, terminalSize } from './terminal.ts';
import { TerminalProbe } from './terminal-probe.ts';
import type { Ui } from './ui.ts';

const FOCUS_IN = '\x1b[I';
const FOCUS_OUT = '\x1b[O';
/** A mouse that has been still for this long is taken to have no report on its way. */
const MOUSE_REST_MS = 2000;
/** So that a dragged border or window does not reflow every pane at each step. */
const SETTLE_MS = 150;

/** Calls `send` with a value only when it differs from the last. */
function whenChanged<T>(send: (value: T) => void): (value: T) => void {
  let last: T | undefined;
  return (value) => {
    if (!isDeepStrictEqual(value, last)) send(value);
    last = value;
  };
}

/** However often it is called while one read is handled, `action` runs once, after that. */
function batched(action: () => void): () => void {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    queueMicrotask(() => {
      isDue = false;
      action();
    });
  };
}

/** The server goes by the terminal of the client that was used last. This tells it whenever that is ours. */
function reportTerminal(client: Client, appearance: Appearance): { onUse(): void; onAppearance(): void } {
  let isOvertaken = false;
  const report = (): void => {
    isOvertaken = false;
    client.tell('terminal', { appearance });
  };
  client.on('overtaken', () => {
    isOvertaken = true;
  });
  report();
  return {
    onUse() {
      if (isOvertaken) report();
    },
    onAppearance() {
      if (!isOvertaken) report();
    },
  };
}

/** The session that the user can be taken to see. */
function lookedAt(state: UiState): string | null {
  return state.isInFront && modalOnTop(state)?.kind !== 'page' ? state.focus : null;
}

/** An agent whose state is known has an alert of its own, and should not ring twice. */
function isBellHeard({ focus, notify, sessions }: UiState, from: string): boolean {
  return from === focus || (notify !== 'none' && sessions.some(({ id, state }) => id === from && state === 'running'));
}

/**
 * Gives the panes that are off the screen the size that they will have on it, so that going to one resizes nothing.
 * Returns the function to call with the panes that are on it, after each change.
 */
function presizer(ui: Ui): (shown: { id: string }[]) => void {
  let sent = new Map<string, Size>();
  let onScreen: string[] = [];
  let isDue = false;
  const presize = (): void => {
    isDue = false;
    const { state, client } = ui;
    if (state.zoomed || isTooSmall(state.size)) return;
    const sizes = paneSizes(state);
    for (const { id, state: now, offline } of state.sessions) {
      const size = sizes.get(id);
      if (!size || onScreen.includes(id) || offline || hasEnded(now)) sizes.delete(id);
      else if (!isDeepStrictEqual(size, sent.get(id))) client.tell('presize', { session: id, ...size });
    }
    sent = sizes;
  };
  return (shown) => {
    onScreen = shown.map(({ id }) => id);
    for (const id of onScreen) sent.delete(id);
    if (!isDue) setTimeout(presize, SETTLE_MS).unref();
    isDue = true;
  };
}

function modesOf(state: UiState, display: Display): TerminalModes {
  const tracking = display.wantsMotion ? 'motion' : 'buttons';
  const title = display.titleOf(state.focus) || focusedSession(state)?.name || state.project.name;
  return { mouse: state.mouse ? tracking : 'off', keypad: display.wantsKeypad, title };
}

/** Joins the terminal, the UI's state and the server's frames until the user detaches. */
export async function runUiLoop(ui: Ui, env: NodeJS.ProcessEnv): Promise<void> {
  const display = new Display(env);
  const { client } = ui;
  const keyboard = new Keyboard(ui);
  followPrompts(ui, keyboard);
  const probe = new TerminalProbe(
    (questions) => terminal.write(questions),
    batched(() => onAppearance()),
  );
  const { onUse, onAppearance } = reportTerminal(client, probe.appearance);
  let isLeaving = false;
  let mouseRestsAt = 0;
  const setInFront = (isInFront: boolean): void => {
    if (isInFront) onUse();
    if (isInFront !== ui.state.isInFront) ui.update({ isInFront });
  };
  const onInput = (input: Input): void => {
    const key = 'key' in input ? input.key : '';
    const event = mouseEventIn(key);
    if (event) mouseRestsAt = performance.now() + MOUSE_REST_MS;
    if (isLeaving) return;
    // A key shows that the user is here, even if the terminal never said so. A pointer passing over does not.
    if (event?.kind !== 'move' || event.button !== 'none') setInFront(key !== FOCUS_OUT);
    if (key !== FOCUS_IN && key !== FOCUS_OUT) keyboard.route(input);
  };
  const terminal: Terminal = new Terminal(
    inputReader({ onInput, onReply: (reply) => probe.hear(reply), isReplyDue: () => probe.isReplyDue }),
    () => {
      onUse();
      ui.update(withSize(terminalSize()));
    },
    () => ui.emit('detach'),
  );
  probe.ask();
  const paint = (): void => terminal.update(display.paint(), modesOf(ui.state, display));
  const view = whenChanged((panes: Params<'view'>['panes']) => client.tell('view', { panes }));
  const presize = presizer(ui);
  const saveLayout = whenChanged((layout: SavedLayout) => client.tell('saveLayout', { layout }));
  const offerTerminal = whenChanged((size: Size) => client.tell('offerTerminal', size));
  const look = whenChanged((session: string | null) => client.tell('look', { session }));

  const redraw = (): void => {
    const panes = panesIn(ui.state);
    // First, so that the server works while Ink does.
    view(panes.map(({ id, rect, previewOf }) => ({ id, ...pick(previewOf ?? rect, ['columns', 'rows']) })));
    presize(panes);
    display.show(ui.state, panes);
    saveLayout(toSaved(ui.state));
    look(lookedAt(ui.state));
    offerTerminal(promptSizeIn(ui.state.size));
    paint();
  };
  ui.on('change', batched(redraw));
  client.on('frames', (frames) => {
    for (const frame of frames) {
      display.apply(frame);
      if (frame.pointer) ui.pointerModes.set(frame.id, frame.pointer);
    }
  });
  ui.on('write', (sequence) => terminal.write(sequence));
  client.on('alert', ({ text }) => terminal.write(alertSequence(ui.state.notify, text, env)));
  client.on('bell', ({ session }) => {
    if (isBellHeard(ui.state, session)) terminal.write('\x07');
  });
  client.on('copy', ({ text }) => ui.attempt(() => ui.clipboard.copy(text)));
  client.on('caughtUp', paint);

  try {
    await new Promise<void>((resolve, reject) => {
      ui.once('detach', () => {
        // What follows in the same read was typed for the shell, not for a pane.
        isLeaving = true;
        resolve();
      });
      client.once('close', () => reject(serverGone()));
      // So that the terminal is given back first, and the error is printed where it can be read.
      process.once('uncaughtException', reject);
      redraw();
    });
    // Reports that are on their way would be typed into the shell. An answer shows that the last has come.
    if (performance.now() < mouseRestsAt) {
      ui.update({ mouse: false });
      paint();
      probe.ask('');
    }
    await probe.finish();
  } finally {
    terminal.restore();
  }
}
