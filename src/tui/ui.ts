import { EventEmitter } from 'node:events';
import { type ErrorReport, reportOf } from '../base/errors.ts';
import { abridged } from '../base/text.ts';
import type { Client } from '../client/client.ts';
import type { ActionName } from '../config/keys.ts';
import type { SessionInfo } from '../protocol/model.ts';
import type { PointerMode } from '../protocol/screen.ts';
import type { Cover } from './cover.ts';
import type { Failure } from './dialogs/dialog.ts';
import type { Input } from './input/decoder.ts';
import type { UiState } from './state.ts';
import type { Unsent } from './unsent.ts';

/** Long enough to read: a base, and more for each character. */
const MESSAGE_MS = 3000;
const MESSAGE_MS_PER_CHARACTER = 40;

interface UiEvents {
  change: [];
  detach: [];
  /** A sequence for the user's terminal that draws nothing. */
  write: [sequence: string];
  /** A pane or a dialog is on its way. The promise says whether it arrived and took the keyboard. */
  opening: [opened: Promise<boolean>];
}

/** The UI's state, and the few ways in which keys and dialogs change it. */
export class Ui extends EventEmitter<UiEvents> {
  /** The pane that the user is waiting for. */
  private awaited?: Promise<SessionInfo>;
  private messageTimer?: NodeJS.Timeout;
  /** Errors that arrived while a dialog was open. It may hold a typed prompt, so they wait their turn. */
  private readonly unshown: Failure[] = [];
  /** Commit messages that the user has written, by session id, until they are used. */
  readonly messages = new Map<string, string>();
  /** By session id, for the panes on the screen. */
  readonly pointerModes = new Map<string, PointerMode>();
  /** What was copied last, here or by a pane's program. */
  copied?: string;

  constructor(
    public state: UiState,
    readonly client: Client,
    /** Where in the checkout the user started us, which is where new sessions start. */
    readonly subfolder: string,
  ) {
    super();
  }

  update(changes: Partial<UiState>): void {
    const { dialog } = this.state;
    if (dialog?.kind === 'error' && changes.dialog && changes.dialog !== dialog) this.unshown.unshift(dialog);
    this.state = { ...this.state, ...changes };
    this.state.dialog ??= this.unshown.shift() ?? null;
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

  /** Puts something over a session's pane, or with null takes it away. */
  cover(id: string, cover: Cover | null): void {
    const { [id]: _, ...others } = this.state.covers;
    this.update({ covers: cover ? { ...others, [id]: cover } : others });
  }

  /** To the pane's cover if it has one, and otherwise to its program. */
  typeInto(session: string, input: Input): void {
    const cover = this.state.covers[session];
    if (cover) cover.input(input);
    else
      this.client.tell('input', {
        session,
        ...('key' in input ? { data: input.key } : { data: input.paste, paste: true }),
      });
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

  /** The same, for work that may wait for a hook or a check. */
  duringSlow<T>(message: string, work: Promise<T>): Promise<T> {
    return this.during(`${message} ${this.keyHint('cancel')} cancels.`, work);
  }

  /** Waits for a session's pane and gives it the focus, along with what was typed meanwhile. */
  openPane(message: string, opening: Promise<SessionInfo>): Promise<SessionInfo> {
    this.awaited = opening;
    const shown = this.during(`${message} Esc carries on meanwhile.`, opening);
    const takeFocus = ({ id }: SessionInfo): boolean => {
      if (this.awaited !== opening) return false;
      this.stopWaiting();
      this.update({ inSidebar: false });
      this.focus(id);
      return this.state.focus === id;
    };
    this.emit(
      'opening',
      shown.then(takeFocus, () => false),
    );
    return shown;
  }

  /** For a dialog that must first ask the server. What is typed meanwhile is for it, and not for the pane. */
  openDialog(opening: Promise<void>): Promise<void> {
    const isOpen = (): boolean => this.state.dialog !== null;
    this.emit(
      'opening',
      opening.then(isOpen, () => false),
    );
    return opening;
  }

  stopWaiting(): void {
    const { dialog } = this.state;
    this.awaited = undefined;
    if (dialog?.kind === 'new' && dialog.isStarting) this.update({ dialog: null });
  }

  /** Closes the dialog without losing it: a form comes back next time, and an error goes to the status bar. */
  setDialogAside(): void {
    const { dialog, draft } = this.state;
    if (!dialog) return;
    this.update({ dialog: null, draft: dialog.kind === 'new' ? dialog : draft });
    if (dialog.kind !== 'error') return;
    const { message, details = [], hint } = dialog.error;
    this.say([message, abridged(details, 4).join(', '), hint].filter(Boolean).join(' '));
  }

  showError(error: ErrorReport, offers?: Failure['offers']): void {
    // The user asked for that, and need not dismiss it.
    if (error.code === 'interrupted') {
      this.say(error.message);
      return;
    }
    const { dialog } = this.state;
    const waiting = dialog?.kind === 'error' ? [dialog, ...this.unshown] : this.unshown;
    if (!waiting.some((each) => each.error.message === error.message))
      this.unshown.push({ kind: 'error', error, offers });
    this.update({});
  }

  /** Runs an action. If it fails, now or later, the user is told. */
  attempt(action: () => void | Promise<void>): void {
    const run = async (): Promise<void> => action();
    run().catch((error: unknown) => this.showError(reportOf(error)));
  }

  /** As in "Ctrl+b u", or for an action without a key the way to it through the palette. */
  keyHint(action: ActionName): string {
    const { prefixKeys, keymap } = this.state;
    const keysFor = (name: ActionName): string | undefined => {
      const key = keymap.keys[name]?.[0];
      return key ? `${prefixKeys[0]} ${key}` : keymap.direct[name]?.[0];
    };
    const palette = keysFor('palette');
    return keysFor(action) ?? (palette ? `${palette} ${action}` : `"keys.${action}", once set,`);
  }
}
