import * as z from 'zod';
import type { ShownThread } from '../forge.ts';
import type { Hosted } from '../host-names.ts';
import { flag, method, prompt, session } from './declare.ts';

/** What a session's pull request can want of the user. */
export const FORGE_NEEDS = ['checks-failed', 'review', 'merged', 'closed'] as const;
export type ForgeNeedKind = (typeof FORGE_NEEDS)[number];

export type NeedKind =
  'permission' | 'question' | 'finished' | 'failed' | 'setup-failed' | 'merge-failed' | 'not-started' | ForgeNeedKind;

/** What a session wants of the user. */
export interface Need {
  kind: NeedKind;
  /** One line. */
  summary: string;
  since: string;
}

/** What an agent wants to do to one file. */
export interface FileEdit {
  kind: 'edit';
  path: string;
  /** Where a file that it moves is now. */
  oldPath: string | null;
  status: 'added' | 'deleted' | 'modified' | 'renamed';
  /** Its hunks in unified format, from the first "@@". */
  patch: string;
}

/** A piece of an item's text. Of `output`, as of a screen or a check, the end matters most. */
export type Part = FileEdit | { kind: 'prose' | 'fact' | 'command' | 'code' | 'output'; text: string };

export interface Choice {
  /** One key: its number, or `NO`. */
  key: string;
  label: string;
}

/** The key of the choice that refuses a permission, whatever number the agent gives that. */
export const NO = 'n';

/** All there is to know about a need. */
export interface InboxItem extends Need, Hosted {
  name: string;
  /** Stands for just what is shown here. An answer must bring it back. */
  token: string;
  parts: Part[];
  /** Of a `review`: the threads that its parts quote. */
  threads?: ShownThread[];
  /** What the choices answer. */
  question: string | null;
  choices: Choice[];
  /** What a typed reply would be taken as. Null if it takes none. */
  reply: 'prompt' | 'answer' | 'refusal' | null;
  /** Why it may not be all, or cannot be answered here. */
  note: string | null;
  /** Its program carries on without an answer. */
  canDismiss: boolean;
}

export const HAPPENING_KINDS = ['finished', 'failed', 'setup-failed', 'merge-failed', 'landed'] as const;

/** Something that a user who was away would want to know. */
export interface Happening extends Hosted {
  name: string;
  kind: (typeof HAPPENING_KINDS)[number];
  /** One line. */
  summary: string;
  time: string;
}

const token = z.string();

export const INBOX_METHODS = {
  /** Null if the session needs nothing. `isFromAgent` is as for `send`. */
  inboxItem: method({ session, isFromAgent: flag }).returns<InboxItem | null>(),
  /** Picks a `choice`, or replies with `text`. It fails as `changed`, having sent nothing, if the token is out of date. */
  answer: method({ session, token, choice: z.string().optional(), text: prompt.optional() }).returns<{
    name: string;
  }>(),
  dismiss: method({ session, token }).returns<{ name: string }>(),
  /** The latest, oldest first. */
  happenings: method().returns<{ entries: Happening[] }>(),
};
