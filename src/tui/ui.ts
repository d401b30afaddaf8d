import { EventEmitter } from 'node:events';
import { type ErrorReport, reportOf } from '../base/errors.ts';
import type { Client } from '../client/client.ts';
import type { UiState } from './state.ts';

/** Long enough to read: a base, and more for each character. */
const MESSAGE_MS = 3000;
const MESSAGE_MS_PER_CHARACTER = 40;

/** The UI's state, and the few ways in which keys and dialogs change it. */
export class Ui extends EventEmitter<{ change: []; detach: [] }> {
  private messageTimer?: NodeJS.Timeout;
  /** Errors that arrived while a dialog was open. It may hold a typed prompt, so they wait their turn. */
  private readonly unshown: ErrorReport[] = [];

  constructor(
    public state: UiState,
    readonly client: Client,
    /** Where in the checkout the user started us, which is where new sessions start. */
    readonly subfolder: string,
  ) {
    super();
  }

  update(changes: Partial<UiState>): void {
    this.state = { ...this.state, ...changes };
    const error = this.state.dialog ? undefined : this.unshown.shift();
    if (error) this.state.dialog = { kind: 'error', error };
    this.emit('change');
  }

  focus(id: string | undefined): void {
    const { focus, sessions } = this.state;
    if (id !== focus && sessions.some((session) => session.id === id)) this.update({ focus: id, previousFocus: focus });
  }

  /** Shows a line in the status bar for a while. */
  say(message: string): void {
    clearTimeout(this.messageTimer);
    this.update({ message });
    const readingMs = MESSAGE_MS + message.length * MESSAGE_MS_PER_CHARACTER;
    this.messageTimer = setTimeout(() => this.update({ message: null }), readingMs).unref();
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

  showError(error: ErrorReport): void {
    const { dialog } = this.state;
    const waiting = dialog?.kind === 'error' ? [dialog.error, ...this.unshown] : this.unshown;
    if (!waiting.some(({ message }) => message === error.message)) this.unshown.push(error);
    this.update({});
  }

  /** Runs an action. If it fails, now or later, the user is told. */
  attempt(action: () => void | Promise<void>): void {
    const run = async (): Promise<void> => action();
    run().catch((error: unknown) => this.showError(reportOf(error)));
  }

  /** As in "Ctrl+b u". */
  keyHint(key: string): string {
    return `${this.state.prefixKeys[0]} ${key}`;
  }
}
