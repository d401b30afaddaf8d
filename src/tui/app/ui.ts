import { createElement, type ReactElement } from 'react';
import { type ErrorReport, reportOf } from '../../base/errors.ts';
import { abridged } from '../../base/text.ts';
import type { Client } from '../../client/client.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { PointerMode } from '../../protocol/screen.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import { Clipboard } from '../copy/clipboard.ts';
import type { Search } from '../copy/copy-state.ts';
import { Gestures } from '../copy/gestures.ts';
import { errorView } from '../dialogs/error.tsx';
import { NoticeDialog } from '../dialogs/notice.tsx';
import { type CreateInkRoot, createInkRoot } from '../ink/ink-root.ts';
import type { Review } from '../pages/review/review.ts';
import type { Field } from '../widgets/editor/field.ts';
import type { Hint } from '../widgets/keys.tsx';
import { Modal, type ModalHost, type ModalKind, type ModalOptions } from './modal.tsx';
import { type PaneOverlay, sessionWith, type UiState } from './state.ts';
import { Store } from './store.ts';

/** The store, and what it takes to call the server and to open pages, dialogs and panes. */
export class Ui extends Store implements ModalHost {
  /** Commit messages that the user has written, by session id, until they are used. */
  readonly commitMessages = new Map<string, string>();
  /** The prompts of queued tasks, by their ids, from the first change until that is saved. */
  readonly editedPrompts = new Map<string, Field>();
  /** By session id, so that a review reopens where it was left. */
  readonly reviews = new Map<string, Review>();
  /** By session id, for the panes on the screen. */
  readonly pointerModes = new Map<string, PointerMode>();
  readonly clipboard = new Clipboard(this);
  readonly gestures = new Gestures();
  /** It outlasts copy mode, so that `n` goes on where the user left off. */
  lastSearch?: Search;
  /** When a key last went to a pane without passing through the client, by `performance.now()`. */
  typedDirectlyAt = (): number => Number.NEGATIVE_INFINITY;
  /** The pane that the user is waiting for. */
  private awaited?: Promise<SessionInfo>;
  /** Errors that arrived while a dialog was open. It may hold a typed prompt, so they wait their turn. */
  private readonly unshown: Modal[] = [];
  /** The linked worktree in which the user started us, if it was not the main checkout. */
  checkout?: string;

  constructor(
    state: UiState,
    readonly client: Client,
    /** Where in the checkout the user started us, which is where new sessions start. */
    readonly subfolder: string,
    readonly createRoot: CreateInkRoot = createInkRoot,
  ) {
    super(state);
    this.once('detach', () => {
      for (const overlay of Object.values(this.state.overlays)) overlay.dispose();
    });
  }

  /** A page, a dialog or a pane's overlay lives for as long as the state holds it. */
  override update(changes: Partial<UiState>): void {
    const { dialog, passphrase, overlays } = this.state;
    if (dialog?.kind === 'error' && changes.dialog && changes.dialog !== dialog) this.unshown.unshift(dialog);
    const next = { ...this.state, ...changes };
    this.state = { ...next, dialog: this.noticeFor(next) ?? next.dialog ?? this.unshown.shift() ?? null };
    if (dialog !== this.state.dialog) dialog?.dispose();
    if (passphrase !== next.passphrase) passphrase?.dispose();
    for (const [id, overlay] of Object.entries(overlays)) if (overlay !== next.overlays[id]) overlay.dispose();
    this.redraw();
  }

  /** Shows a page or a dialog, in place of the one that is open. */
  open(kind: ModalKind, view: ReactElement, options?: ModalOptions): Modal {
    const dialog = new Modal(this, kind, view, options);
    this.update({ dialog });
    if (this.state.dialog === dialog) dialog.render();
    return dialog;
  }

  /** Shows a page over whatever is open, which stays as it is beneath it. */
  openPassphrase(view: ReactElement): void {
    this.update({ passphrase: new Modal(this, 'page', view), afterPrefix: false });
  }

  /** Does nothing if something else has taken its place. */
  close(modal: Modal): void {
    if (modal === this.state.dialog) this.update({ dialog: null });
  }

  /** Puts something over a session's pane, or with null takes it away. */
  setOverlay(id: string, overlay: PaneOverlay | null): void {
    const { [id]: _, ...others } = this.state.overlays;
    this.update({ overlays: overlay ? { ...others, [id]: overlay } : others });
  }

  /** To the pane's overlay if it has one, and otherwise to its program. */
  typeInto(session: string, input: Input): void {
    const overlay = this.state.overlays[session];
    if (overlay) overlay.input(input);
    else this.typeIntoProgram(session, input);
  }

  typeIntoProgram(session: string, input: Input): void {
    if ('key' in input) this.client.tell('input', { session, data: input.key });
    else this.client.tell('input', { session, data: input.paste, paste: true });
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
    const opened = shown.then(takeFocus, () => false);
    this.emit('opening', opened);
    return shown;
  }

  /** For a dialog that must first ask the server. What is typed meanwhile is for it, and not for the pane. */
  awaitDialog(opening: Promise<void>): Promise<void> {
    const isOpen = (): boolean => this.state.dialog !== null;
    const opened = opening.then(isOpen, () => false);
    this.emit('opening', opened);
    return opening;
  }

  stopWaiting(): void {
    this.awaited = undefined;
    if (this.state.dialog?.kind === 'progress') this.update({ dialog: null });
  }

  /** Closes the dialog without losing it: a form has kept its text, and an error goes to the status bar. */
  setDialogAside(): void {
    const { dialog } = this.state;
    if (dialog) this.close(dialog);
    if (!dialog?.options.error) return;
    const { message, details = [], hint } = dialog.options.error;
    this.say([message, abridged(details, 4).join(', '), hint].filter(Boolean).join(' '));
  }

  /** `offers` are the keys that lead on from it. */
  showError(error: ErrorReport, offers?: Hint[]): void {
    // The user asked for that, and need not dismiss it.
    if (error.code === 'interrupted') {
      this.say(error.message);
      return;
    }
    if ([this.state.dialog, ...this.unshown].some((each) => each?.options.error?.message === error.message)) return;
    this.unshown.push(new Modal(this, 'error', errorView(error, offers), { error }));
    this.update({});
  }

  /** Runs an action. If it fails, now or later, the user is told. */
  attempt(action: () => unknown): void {
    const run = async (): Promise<unknown> => action();
    run().catch((error: unknown) => this.showError(reportOf(error)));
  }

  /** If a question simply went with its session, its answer would be typed into another. */
  private noticeFor(next: UiState): Modal | undefined {
    const id = next.dialog?.options.session;
    if (id === undefined || sessionWith(next, id)) return undefined;
    const gone = sessionWith(this.state, id);
    const title = `${gone ? fullName(gone) : 'That session'} has gone`;
    const text = 'It was merged, discarded or closed elsewhere while you were being asked. Nothing was done here.';
    return new Modal(this, 'confirm', createElement(NoticeDialog, { title, text }));
  }
}
