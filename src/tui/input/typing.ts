import type { Input } from '../../terminal/input/decoder.ts';
import { isText } from '../../terminal/input/key-names.ts';

/** Keys that follow each other within this time are one run of typing. */
export const TYPING_GAP_MS = 700;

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
  endUnlessCarriedOnBy(name: string): void {
    const { run } = this;
    if (run && (performance.now() - run.at > TYPING_GAP_MS || run.only?.includes(name) === false)) this.end();
  }

  mayReach(pane: string): boolean {
    return !this.run || this.run.pane === pane;
  }

  /** Adds a key, and the pane that it reached if any did. */
  add(input: Input, name: string, reached?: string): void {
    const writes = 'paste' in input || isText(input.key) || name === 'Backspace';
    const isWords = writes || (this.isWords && !FINAL_KEYS.includes(name));
    this.run = { pane: reached ?? this.run?.pane ?? null, at: performance.now(), only: isWords ? undefined : [name] };
  }

  /** Drops what is typed from now until a pause, or with `only` until any other key. */
  drop(only?: string[]): void {
    this.run = { pane: null, at: performance.now(), only };
  }

  end(): void {
    this.run = undefined;
  }
}
