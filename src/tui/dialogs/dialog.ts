import type { ErrorReport } from '../../base/errors.ts';
import type { Work } from '../../protocol/model.ts';
import type { Field } from './field.ts';

export interface NewSessionForm {
  kind: 'new';
  active: 'prompt' | 'agent' | 'name';
  prompt: Field;
  name: Field;
  /** Empty until the server has said which are installed. */
  agents: string[];
  agentIndex: number;
  isStarting?: boolean;
  error?: ErrorReport;
}

export interface Confirmation {
  kind: 'confirm';
  title: string;
  /** The session that it asks about. If that goes, so does the question. */
  session?: string;
  work?: Work;
  text: string;
  warning?: string;
  verb: string;
  onYes(): Promise<void>;
}

export type Dialog =
  NewSessionForm | Confirmation | { kind: 'error'; error: ErrorReport } | { kind: 'help'; scroll: number };
