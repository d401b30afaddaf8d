import { isDeepStrictEqual } from 'node:util';
import { type Client, serverGone } from '../../client/client.ts';
import type { Params } from '../../protocol/api.ts';
import type { Appearance } from '../../protocol/panes/methods.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import { mouseEventIn } from '../../terminal/input/mouse-report.ts';
import { inputReader } from '../../terminal/input/reader.ts';
import { Keyboard } from '../input/keyboard.ts';
import { presizer } from '../layout/presize.ts';
import { followPrompts } from '../pages/passphrase.tsx';
import { alertSequence, isBellHeard, lookedAt } from './alerts.ts';
import { Display } from './display.ts';
import { toSaved } from './saved-state.ts';
import { focusedSession, type UiState, withSize } from './state.ts';
import { coloursOf, Terminal, type TerminalModes, terminalSize } from './terminal.ts';
import { TerminalProbe } from './terminal-probe.ts';
import type { Ui } from './ui.ts';

const FOCUS_IN = '\x1b[I';
const FOCUS_OUT = '\x1b[O';
/** A mouse that has been still for this long is taken to have no report on its way. */
const MOUSE_REST_MS = 2000;

function isHover(key: string): boolean {
  const event = mouseEventIn(key);
  return event?.kind === 'move' && event.button === 'none';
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

function modesOf(state: UiState, display: Display): TerminalModes {
  const tracking = display.wantsMotion ? 'motion' : 'buttons';
  const title = display.titleOf(state.focus) || focusedSession(state)?.name || state.project.name;
  return { mouse: state.mouse ? tracking : 'off', keypad: display.wantsKeypad, title };
}

/** Joins the terminal, the UI's state and the server's frames until the user detaches. */
export async function runUiLoop(ui: Ui, env: NodeJS.ProcessEnv): Promise<void> {
  const display = new Display(coloursOf(env));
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
    if (mouseEventIn(key)) mouseRestsAt = performance.now() + MOUSE_REST_MS;
    if (isLeaving) return;
    // A key shows that the user is here, even if the terminal never said so. A pointer passing over does not.
    if (!isHover(key)) setInFront(key !== FOCUS_OUT);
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
  const presize = presizer(ui, client);
  const saveLayout = whenChanged((layout: ReturnType<typeof toSaved>) => client.tell('saveLayout', { layout }));
  const look = whenChanged((session: string | null) => client.tell('look', { session }));

  const redraw = (): void => {
    display.show(ui.state, (panes) => {
      view(panes);
      presize(panes);
    });
    saveLayout(toSaved(ui.state));
    look(lookedAt(ui.state));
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
