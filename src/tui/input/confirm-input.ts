import type { Input } from '../../terminal/input/decoder.ts';
import { isText } from '../../terminal/input/key-names.ts';
import type { Modal } from '../app/modal.tsx';
import type { Store } from '../app/store.ts';
import { CONFIRM_KEYS } from '../dialogs/confirm.tsx';
import { stepOf } from '../widgets/keys.ts';
import { TYPING_GAP_MS, type Typing } from './typing.ts';

/** How long an answer waits to see whether it was only part of a word, such as "my". */
const WORD_GAP_MS = 200;

/** Where the key that may ask a question was pressed. */
export type Origin = 'prefix' | 'sidebar' | 'ended pane' | Modal;

/** For how long after a letter there an answer may be the next letter of a word. The sidebar's must feel instant. */
function doubtMs(origin: Origin): number {
  if (origin === 'prefix') return 0;
  return origin === 'sidebar' ? TYPING_GAP_MS : Number.POSITIVE_INFINITY;
}

/** A yes, or the key of an option. */
function isAnswer(question: Modal, input: Input): boolean {
  return !stepOf(CONFIRM_KEYS.no, input) && question.bindingFor(input) !== undefined;
}

/** Takes the keys for a confirmation, and tells an answer from typing that only happens to hold a y. */
export class ConfirmInput {
  private doubtsUntil = 0;
  /** The page to go back to after a no. */
  private page?: Modal;
  private pending?: { key: string; timer: NodeJS.Timeout };

  constructor(
    private readonly store: Store,
    private readonly typing: Typing,
  ) {}

  expectFrom(origin: Origin): void {
    this.doubtsUntil = performance.now() + doubtMs(origin);
    this.leavePage();
    if (typeof origin !== 'string') this.page = origin;
  }

  leavePage(): void {
    this.page = undefined;
  }

  /** The key after an answer in doubt shows what that was. */
  settleBy(next: Input): void {
    if (this.pending) this.give('key' in next && isText(next.key) ? 'n' : this.pending.key);
  }

  take(question: Modal, input: Input, name: string): void {
    const { typing } = this;
    const answers = isAnswer(question, input);
    if (typing.isWords) {
      // It came up in the middle of the user's typing.
      typing.drop();
    } else if (performance.now() < this.doubtsUntil && answers) {
      this.pending = { key: name, timer: setTimeout(() => this.give(name), WORD_GAP_MS) };
    } else {
      question.input(input);
      if (name === 'n' || name === 'Esc') this.page?.reopen();
      if (/^[^yn]$/i.test(name) && !answers) typing.drop();
    }
  }

  private give(key: string): void {
    clearTimeout(this.pending?.timer);
    this.pending = undefined;
    const { dialog } = this.store.state;
    if (dialog?.kind === 'confirm') dialog.input({ key });
    if (key === 'n') this.typing.drop();
  }
}
