import { EventEmitter } from 'node:events';
import { reportOf } from '../../base/errors.ts';
import type { ActionName } from '../../config/keys.ts';
import { keyHintIn } from '../input/keymap.ts';
import type { SentPrompt, Unsent } from './saved-state.ts';
import type { UiState } from './state.ts';

/** Long enough to read: a base, and more for each character. */
const MESSAGE_MS = 3000;
const MESSAGE_MS_PER_CHARACTER = 40;

interface UiEvents {
  /** The screen is out of date. */
  change: [];
  detach: [];
  /** A sequence for the user's terminal that draws nothing. */
  write: [sequence: string];
  /** A pane or a dialog is on its way. The promise says whether it arrived and took the keyboard. */
  opening: [opened: Promise<boolean>];
}

/** The UI's state and its status bar. That is all that an action needs if it neither calls the server nor opens a dialog. */
export abstract class Store extends EventEmitter<UiEvents> {
  /** How many changes there have been. */
  revision = 0;
  private messageTimer?: NodeJS.Timeout;

  constructor(public state: UiState) {
    super();
  }

  abstract update(changes: Partial<UiState>): void;

  /** For a change to something that the state only points to, such as a page or copy mode. */
  redraw(): void {
    this.revision++;
    this.emit('change');
  }

  focus(id: string | null | undefined): void {
    const { focus, sessions } = this.state;
    if (id !== focus && sessions.some((session) => session.id === id))
      this.update({ focus: id, previousFocus: focus, sidebarScroll: undefined });
  }

  keepUnsent(prompts: Partial<Unsent>): void {
    this.update({ unsent: { ...this.state.unsent, ...prompts } });
  }

  /** Keeps a prompt in the saved state until the call that carries it has been answered. */
  async whileSending<T>(prompt: SentPrompt, call: Promise<T>): Promise<T> {
    this.update({ sent: [...this.state.sent, prompt] });
    try {
      return await call;
    } finally {
      this.update({ sent: this.state.sent.filter((each) => each !== prompt) });
    }
  }

  /** Shows a line in the status bar for a while. */
  say(message: string): void {
    clearTimeout(this.messageTimer);
    this.update({ message });
    const readingMs = MESSAGE_MS + message.length * MESSAGE_MS_PER_CHARACTER;
    this.messageTimer = setTimeout(() => this.update({ message: null }), readingMs).unref();
  }

  /** Tells of a failure in the status bar. It is for a page, since an error dialog would wait until that had closed. */
  complain(error: unknown, lead = ''): void {
    const { message, hint } = reportOf(error);
    this.say(`${lead} ${message} ${hint}`.trim());
  }

  /** Shows a line in the status bar for as long as some work takes. */
  async during<T>(message: string, work: Promise<T>): Promise<T> {
    clearTimeout(this.messageTimer);
    this.update({ message });
    try {
      return await work;
    } finally {
      if (this.state.message === message) this.update({ message: null });
    }
  }

  /** The same, for work that may wait for a hook or a check. */
  duringSlow<T>(message: string, work: Promise<T>): Promise<T> {
    return this.during(`${message} ${this.keyHint('cancel')} cancels.`, work);
  }

  keyHint(action: ActionName): string {
    return keyHintIn(this.state, action);
  }
}
