import type { ErrorReport } from '../../base/errors.ts';
import type { Work } from '../../protocol/model.ts';
import type { Hint } from '../views/key-hints.tsx';
import type { Field } from './field.ts';
import type { NewSessionForm } from './new-session-form.ts';
import type { Page } from './page.ts';
import type { TextEntry } from './text-entry.tsx';

export type { NewSessionForm, TextEntry };

/** A choice that a key changes before the answer is given. */
export interface Option {
  key: string;
  label: string;
  value: string;
  onKey(): void;
}

export interface Confirmation {
  kind: 'confirm';
  title: string;
  /** The session that it asks about. If that goes, so does the question. */
  session?: string;
  work?: Work;
  /** What it is about, where that is several things. */
  items?: string[];
  options?: Option[];
  text: string;
  warning?: string;
  verb: string;
  onYes(): Promise<void>;
}

export interface Choice {
  label: string;
  detail: string;
  /** What else finds it. */
  words?: string;
  value: string;
}

export interface Picker {
  kind: 'pick';
  title: string;
  choices: Choice[];
  /** What was typed can be chosen too, as for a commit's id. */
  takesAnyText?: boolean;
  query: Field;
  index: number;
  onPick(value: string): void | Promise<void>;
}

export interface Failure {
  kind: 'error';
  error: ErrorReport;
  /** The keys that lead on from here. */
  offers?: Hint[];
}

export type Dialog = NewSessionForm | Confirmation | Picker | Page | TextEntry | Failure;
