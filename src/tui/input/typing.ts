import { TYPING_GAP_MS } from '../../protocol/keys.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import { isText, nameIn } from '../../terminal/input/key-names.ts';
import type { Modal } from '../app/modal.tsx';
import type { Store } from '../app/store.ts';
import { CONFIRM_KEYS } from '../dialogs/confirm.tsx';
import { stepOf } from '../widgets/keys.tsx';

/** How long an answer waits to see whether it was only part of a word, such as "my". */
const WORD_GAP_MS = 200;

/** What comes after one of these is a new thought. */
const FINAL_KEYS = ['Enter', 'Esc', 'Ctrl+c', 'Ctrl+d'];

interface Run {
  /** Where it began. Null if its keys are to reach nothing. */
  pane: string | null;
  at: number;
  /** For a run that is not words, such as Ctrl+c over and over: any other key ends it. */
  only?: string[];
}

/**
 * The run of typing under way. The screen can change while the user types without looking, and their keys must then
 * reach neither another agent nor an action.
 */
export class Typing {
  private run?: Run;

  get isUnderWay(): boolean {
    return this.run !== undefined;
  }

  get isWords(): boolean {
    return this.run !== undefined && !this.run.only;
  }

  /** Call it first for each key. */
  endUnlessCarriedOnBy(name: string, at = performance.now()): void {
    const { run } = this;
    if (run && (at - run.at > TYPING_GAP_MS || run.only?.includes(name) === false)) this.end();
  }

  mayReach(pane: string): boolean {
    return !this.run || this.run.pane === pane;
  }

  /** Adds a key, and the pane that it reached if any did. */
  add(input: Input, name: string, reached?: string, at = performance.now()): void {
    const writes = 'paste' in input || isText(input.key) || name === 'Backspace';
    const isWords = writes || (this.isWords && !FINAL_KEYS.includes(name));
    this.run = { pane: reached ?? this.run?.pane ?? null, at, only: isWords ? undefined : [name] };
  }

  /** Drops what is typed from now until a pause. */
  drop(): void {
    this.run = { pane: null, at: performance.now() };
  }

  end(): void {
    this.run = undefined;
  }
}

/** Where the key that may ask a question was pressed. */
export type Origin = 'prefix' | 'sidebar' | 'ended pane' | Modal;

/** For how long after a letter there an answer may be the next letter of a word. The sidebar's must feel instant. */
function doubtMs(origin: Origin): number {
  if (origin === 'prefix') return 0;
  return origin === 'sidebar' ? TYPING_GAP_MS : Number.POSITIVE_INFINITY;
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
    this.page = typeof origin === 'string' ? undefined : origin;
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
    // A yes, or the key of an option.
    const answers = !stepOf(CONFIRM_KEYS.no, input) && question.bindingFor(input) !== undefined;
    // The Russian for "no" starts on the y key.
    const isInDoubt = performance.now() < this.doubtsUntil || name !== nameIn(input);
    if (typing.isWords) {
      // It came up in the middle of the user's typing.
      typing.drop();
    } else if (isInDoubt && answers) {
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
