import { hasEnded } from '../../protocol/model.ts';
import { actionFor } from '../actions.ts';
import { dialogInput } from '../dialogs/dialog-input.ts';
import { focusedSession } from '../state.ts';
import type { Ui } from '../ui.ts';
import { type Input, InputDecoder } from './decoder.ts';
import { isText, nameOf } from './key-names.ts';

/** How long the rest of an escape sequence may take. A lone Esc is late by this much. */
const SEQUENCE_WAIT_MS = 15;
/** A paste whose end never comes must not swallow the keyboard for good. */
const PASTE_WAIT_MS = 5000;
/** Text that follows text within this time is one run of typing. */
const TYPING_GAP_MS = 700;

/** Decides where each key goes: to a dialog, to an action, or to the focused pane. */
export class Keyboard {
  private readonly decoder = new InputDecoder();
  private timer?: NodeJS.Timeout;
  private typedIntoPaneAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly ui: Ui) {}

  feed(bytes: Buffer): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.routeAll(this.decoder.push(bytes));
    const { awaiting } = this.decoder;
    if (!awaiting) return;
    const waitMs = awaiting === 'paste' ? PASTE_WAIT_MS : SEQUENCE_WAIT_MS;
    // Timers run before reads. If we were busy meanwhile, the rest may be waiting, and gets its turn first.
    const timer = setTimeout(() => setImmediate(() => timer === this.timer && this.flush()), waitMs);
    this.timer = timer;
  }

  private flush(): void {
    this.routeAll(this.decoder.flush());
  }

  private routeAll(inputs: Input[]): void {
    for (const input of inputs) this.route(input);
  }

  private route(input: Input): void {
    const { ui } = this;
    const { state } = ui;
    if (state.dialog) {
      dialogInput(ui, state.dialog, input, (held) => this.routeAll(held));
      return;
    }
    const name = 'key' in input ? nameOf(input.key) : undefined;
    const isPrefix = name !== undefined && state.prefixKeys.includes(name);
    if (state.afterPrefix) {
      ui.update({ afterPrefix: false });
      if (name !== undefined && !isPrefix) {
        this.act(name, false);
        return;
      }
    } else if (isPrefix) {
      this.typedIntoPaneAt = Number.NEGATIVE_INFINITY;
      ui.update({ afterPrefix: true });
      return;
    }
    this.routePlain(input, name);
  }

  private routePlain(input: Input, name: string | undefined): void {
    const { state, client } = this.ui;
    const session = focusedSession(state);
    const isLetter = 'key' in input && isText(input.key);
    const now = performance.now();
    if (session && !state.inSidebar && (session.pid !== null || !hasEnded(session.state))) {
      client.tell(
        'input',
        'key' in input
          ? { session: session.id, data: input.key }
          : { session: session.id, data: input.paste, paste: true },
      );
      this.typedIntoPaneAt = isLetter ? now : Number.NEGATIVE_INFINITY;
    } else if (isLetter && now - this.typedIntoPaneAt < TYPING_GAP_MS) {
      // The program ended under the user's fingers. The rest of "my" must not merge it.
      this.typedIntoPaneAt = now;
    } else if (name !== undefined) {
      this.act(name, true);
    }
  }

  private act(name: string, isBare: boolean): void {
    const { ui } = this;
    if (ui.state.inSidebar && isBare && (name === 'Enter' || name === 'Esc')) {
      ui.update({ inSidebar: false });
      return;
    }
    const action = actionFor(name);
    if (action) ui.attempt(() => action.run(ui, name));
    else if (!isBare && name !== 'Esc') ui.say(`Nothing is bound to that key. ${ui.keyHint('?')} lists the keys.`);
  }
}
