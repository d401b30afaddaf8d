import { isDeepStrictEqual } from 'node:util';
import { pick } from 'es-toolkit';
import { type Client, serverGone } from '../../client/client.ts';
import type { Size } from '../../protocol/api.ts';
import type { Install } from '../../protocol/connection/installs.ts';
import { FOCUS_IN, FOCUS_OUT, type Input } from '../../protocol/keys.ts';
import type { Appearance } from '../../protocol/methods/panes.ts';
import { hasEnded, type SavedLayout } from '../../protocol/sessions.ts';
import { isTooSmall } from '../../terminal/cells/geometry.ts';
import { mouseEventIn } from '../../terminal/input/mouse.ts';
import { Keyboard } from '../input/keyboard.ts';
import { paneSizes } from '../layout/screen.ts';
import { followPrompts, promptSizeIn } from '../pages/passphrase.tsx';
import { toSaved } from './saved-state.ts';
import { panesIn } from './screen-layers.tsx';
import { Stage } from './stage.ts';
import { focusedSession, modalOnTop, type UiState, withSize } from './state.ts';
import { alertSequence, Terminal, terminalSize } from './terminal.ts';
import type { Ui } from './ui.ts';

/** So that a dragged border or window does not reflow every pane at each step. */
const SETTLE_MS = 150;
const ARRIVAL_MS = 8000;
const ENDING_SIGNALS = ['SIGHUP', 'SIGINT', 'SIGTERM'] as const;

/** Why the UI has ended, unless the user detached. */
export interface Ending {
  signal?: NodeJS.Signals;
  /** The servers have moved to this build. */
  install?: Install;
}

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

/** Each server goes by the terminal of the client that was used last. This tells them whenever that is ours. */
class TerminalReport {
  isOvertaken = false;
  private appearance: Appearance = {};

  constructor(private readonly client: Client) {
    const reportSoon = batched(() => this.isOvertaken || this.report());
    client.on('appearance', (appearance) => {
      this.appearance = appearance;
      reportSoon();
    });
    client.on('overtaken', () => {
      this.isOvertaken = true;
    });
    this.report();
  }

  onUse(): void {
    if (this.isOvertaken) this.report();
  }

  private report(): void {
    this.isOvertaken = false;
    this.client.tell('terminal', { appearance: this.appearance });
  }
}

/** The session that the user can be taken to see. */
function lookedAt(state: UiState): string | null {
  const isInSight = state.isInFront && !state.isInInbox && modalOnTop(state)?.kind !== 'page';
  return isInSight && !focusedSession(state)?.queued ? state.focus : null;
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

/** Resolves when the user detaches, or with the cause if something else ends the UI. */
function untilLeaving(ui: Ui): Promise<Ending> {
  return new Promise((resolve, reject) => {
    ui.once('detach', () => resolve({}));
    ui.client.once('upgraded', (install) => resolve({ install }));
    ui.client.once('close', (reason) => reject(reason ?? serverGone()));
    // So that the terminal is given back first, and the error is printed where it can be read.
    process.once('uncaughtException', reject);
    // The terminal server must stop drawing before the terminal is restored.
    for (const signal of ENDING_SIGNALS) process.once(signal, () => resolve({ signal }));
  });
}

/** Joins the UI's state to the terminal server, which draws it and reads the keys, until the UI ends. */
export async function runUiLoop(ui: Ui, env: NodeJS.ProcessEnv): Promise<Ending> {
  const { client } = ui;
  const keyboard = new Keyboard(ui);
  followPrompts(ui, keyboard);
  const report = new TerminalReport(client);
  const onResize = (): void => {
    report.onUse();
    ui.update(withSize(terminalSize()));
  };
  const terminal = new Terminal(onResize, () => ui.emit('detach'));
  const stage = new Stage(client, terminal, env, () => redraw());
  let isLeaving = false;
  // What follows in the same read was typed for the shell, not for a pane.
  ui.once('detach', () => {
    isLeaving = true;
  });

  const setInFront = (isInFront: boolean): void => {
    if (isInFront) report.onUse();
    if (isInFront !== ui.state.isInFront) ui.update({ isInFront });
  };
  const onInput = (input: Input): void => {
    const key = 'key' in input ? input.key : '';
    const event = mouseEventIn(key);
    // A key shows that the user is here, even if the terminal never said so. A pointer passing over does not.
    if (event?.kind !== 'move' || event.button !== 'none') setInFront(key !== FOCUS_OUT);
    if (key !== FOCUS_IN && key !== FOCUS_OUT) keyboard.route(input);
  };
  // The first key after the user was away is for us to see.
  const offerRoute = (): void =>
    stage.route(ui.state.isInFront && !report.isOvertaken && !isLeaving ? keyboard.directRoute : undefined);
  const presize = presizer(ui);
  const saveLayout = whenChanged((layout: SavedLayout) => client.tell('saveLayout', { layout }));
  const offerTerminal = whenChanged((size: Size) => client.tell('offerTerminal', size));
  const look = whenChanged((session: string | null) => client.tell('look', { session }));

  // What a pane left while the user was away stays in the inbox until they have had time to choose where to look.
  let unread = focusedSession(ui.state)?.unseen ? ui.state.focus : null;
  const takeAsRead = (): void => {
    if (unread === null) return;
    unread = null;
    ui.redraw();
  };
  setTimeout(takeAsRead, ARRIVAL_MS).unref();

  const redraw = (): void => {
    const { state } = ui;
    if (state.focus !== unread) unread = null;
    const panes = panesIn(state);
    const sizes = panes.map(({ id, rect, previewOf }) => ({ id, ...pick(previewOf ?? rect, ['columns', 'rows']) }));
    // First, so that the server works while Ink does.
    stage.view({ panes: sizes, focus: lookedAt(state) });
    offerRoute();
    presize(panes);
    stage.show(state, panes);
    saveLayout(toSaved(ui.state));
    look(unread === null ? lookedAt(ui.state) : null);
    offerTerminal(promptSizeIn(ui.state.size));
  };
  const offerRouteSoon = batched(offerRoute);
  ui.on('change', batched(redraw)).on('opening', offerRouteSoon);
  ui.on('write', (sequence) => stage.write(sequence));
  client.on('keys', (keys) => {
    keyboard.noteDirect(keys);
    if (keys.direct.length > 0) takeAsRead();
    for (const input of keys.inputs) if (!isLeaving) onInput(input);
    stage.handled = keys.number;
    offerRouteSoon();
  });
  // One that has died cannot say that the typing has stopped.
  client.on('terminalServerChanged', () => keyboard.noteDirect({ direct: [], goesOn: false }));
  client.on('overtaken', offerRouteSoon);
  client.on('appearance', ({ background }) => {
    if (background !== ui.state.background) ui.update({ background });
  });
  client.on('pointer', ({ id, mode }) => ui.pointerModes.set(id, mode));
  client.on('hungUp', () => ui.emit('detach'));
  client.on('alert', ({ text }) => stage.write(alertSequence(ui.state.notify, text, env)));
  client.on('bell', ({ session }) => {
    if (isBellHeard(ui.state, session)) stage.write('\x07');
  });
  client.on('copy', ({ text }) => ui.attempt(() => ui.clipboard.copy(text)));

  try {
    const leaving = untilLeaving(ui);
    stage.attach();
    return await leaving;
  } finally {
    isLeaving = true;
    for (const signal of ENDING_SIGNALS) process.removeAllListeners(signal);
    await stage.release();
    terminal.restore();
  }
}
