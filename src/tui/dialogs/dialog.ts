import type { ErrorReport } from '../../base/errors.ts';
import type { Input } from '../input/decoder.ts';
import type { Field } from './field.ts';

export interface NewSessionForm {
  kind: 'new';
  active: 'prompt' | 'agent' | 'name';
  prompt: Field;
  name: Field;
  /** Empty until the server has said which are installed. */
  agents: string[];
  agentIndex: number;
  /** Set while the session is being made: what was typed meanwhile, which belongs to the new pane. */
  held?: Input[];
  error?: ErrorReport;
}

export interface Confirmation {
  kind: 'confirm';
  title: string;
  lines: string[];
  note?: string;
  verb: string;
  onYes(): Promise<void>;
}

export type Dialog =
  NewSessionForm | Confirmation | { kind: 'error'; error: ErrorReport } | { kind: 'help'; scroll: number };
