import { isPlainObject, mapValues } from 'es-toolkit';
import type { IssueTask } from '../../protocol/methods/starts.ts';
import { type SavedLayout, type SessionInfo, taskOf } from '../../protocol/sessions.ts';
import type { Arrangement } from '../layout/screen.ts';
import { type Numbers, numbersIn } from '../sidebar/numbers.ts';

/** They are saved again at each change, which a huge paste would slow down. */
const MAX_SAVED_PROMPT_LENGTH = 50_000;
/** The latest are kept. */
const MAX_SAVED_REPLIES = 20;

/** What a session's files start as, where that is not the usual new branch. */
export type Origin =
  { kind: 'commit' | 'branch'; value: string } | { kind: 'pr'; value: string; label: string } | { kind: 'changes' };

/** What a first prompt was written for. */
export interface Purpose {
  /** The root of the chosen one. */
  project?: string;
  /** Null for this machine. */
  host: string | null;
  origin?: Origin;
  /** Its text has been put in the prompt. */
  issue?: IssueTask;
  /** The end of that text, which is someone else's, has yet to be on the screen. */
  isUnread?: boolean;
}

/** A pull request that has yet to be opened: what the user has typed, or else what its agent wrote. */
export interface Proposal {
  typed?: string;
  summary?: string;
  draft?: boolean;
}

/** Prompts that have been written and have reached no agent. */
export interface Unsent {
  /** For a new session. */
  first: string;
  purpose?: Purpose;
  /** For running ones. */
  next: string;
  /** Sent, and turned away. */
  refused: string;
}

/** A prompt that the server has not answered for. It is saved too, since after a detach no one would hear of a failure. */
export interface SentPrompt {
  text: string;
  /** It is for a new session. */
  isFirst: boolean;
  purpose?: Purpose;
}

export function joinPrompts(...prompts: string[]): string {
  return prompts.filter((prompt) => prompt.trim() !== '').join('\n\n');
}

function savable(text: unknown): string {
  return typeof text === 'string' && text.length <= MAX_SAVED_PROMPT_LENGTH ? text : '';
}

function purposeIn(value: unknown): Purpose | undefined {
  return isPlainObject(value) ? { host: null, ...value } : undefined;
}

function unsentIn(value: unknown): Unsent {
  const { first, purpose, next, refused }: Partial<Record<keyof Unsent, unknown>> = value ?? {};
  return { first: savable(first), purpose: purposeIn(purpose), next: savable(next), refused: savable(refused) };
}

function sentIn(value: unknown): SentPrompt[] {
  return (Array.isArray(value) ? value : []).map((each) => ({
    text: savable(each?.text),
    isFirst: !!each?.isFirst,
    purpose: purposeIn(each?.purpose),
  }));
}

function repliesIn(value: unknown): SavedState['replies'] {
  const replies = Object.entries(value ?? {}).filter(([, text]) => savable(text) !== '');
  return Object.fromEntries(replies.slice(-MAX_SAVED_REPLIES));
}

function proposalsIn(value: unknown): SavedState['proposals'] {
  const latest = Object.entries<Proposal | null>({ ...(value as object) }).slice(-MAX_SAVED_REPLIES);
  return mapValues(Object.fromEntries(latest), (each) => ({
    typed: savable(each?.typed) || undefined,
    summary: savable(each?.summary) || undefined,
    draft: each?.draft === true,
  }));
}

/** A prompt that was on its way counts as unsent, unless a session shows all of it. Long ones may begin alike. */
function unsentAfterDetach(saved: SavedLayout, sessions: SessionInfo[]): Unsent {
  const { first, purpose, next, refused } = unsentIn(saved.unsent);
  const sent = sentIn(saved.sent);
  const lost = sent.filter(({ text, isFirst }) => isFirst && !sessions.some(({ task }) => task === taskOf(text)));
  const unsure = sent.filter(({ isFirst }) => !isFirst);
  const after = (before: string, prompts: SentPrompt[]): string =>
    joinPrompts(before, ...prompts.map(({ text }) => text));
  return {
    first: after(first, lost),
    purpose: first ? purpose : lost[0]?.purpose,
    next,
    refused: after(refused, unsure),
  };
}

/** The part of the UI's state that the server keeps, and that comes back after a detach. */
export interface SavedState extends Arrangement {
  numbers: Numbers;
  unsent: Unsent;
  sent: SentPrompt[];
  /** Typed in the inbox and not yet sent, by session id. */
  replies: Record<string, string>;
  /** By session id. */
  proposals: Record<string, Proposal>;
}

export function toSaved(state: SavedState): SavedLayout {
  const { focus, previousFocus, style, zoomed, showsAll, withSidebar, sidebarColumns, order, hidden, splits } = state;
  const prompts = { unsent: unsentIn(state.unsent), sent: sentIn(state.sent), replies: repliesIn(state.replies) };
  return {
    focus,
    previousFocus,
    style,
    isStyleChosen: style !== null,
    zoomed,
    showsAll,
    withSidebar,
    sidebarColumns,
    order,
    hidden,
    splits,
    numbers: state.numbers,
    ...prompts,
    proposals: proposalsIn(state.proposals),
  };
}

const idIn = (value: unknown): string | null => (typeof value === 'string' ? value : null);
const idsIn = (value: unknown): string[] => (Array.isArray(value) ? value.flatMap((each) => idIn(each) ?? []) : []);
const areFractions = (value: unknown): boolean => Array.isArray(value) && value.every(Number.isFinite);

/** Earlier releases saved "tiled" for a user who had chosen nothing. */
function styleIn({ style, isStyleChosen }: SavedLayout): Arrangement['style'] {
  return style === 'stacked' || (style === 'tiled' && isStyleChosen === true) ? style : null;
}

/** An earlier release may have saved it, so whatever is not understood gets its default. */
export function fromSaved(saved: SavedLayout, sessions: SessionInfo[] = []): SavedState {
  return {
    focus: idIn(saved.focus),
    previousFocus: idIn(saved.previousFocus),
    style: styleIn(saved),
    zoomed: saved.zoomed === true,
    showsAll: saved.showsAll === true,
    withSidebar: saved.withSidebar !== false,
    sidebarColumns: Number.isInteger(saved.sidebarColumns) ? Number(saved.sidebarColumns) : null,
    order: idsIn(saved.order),
    hidden: idsIn(saved.hidden),
    splits: Object.fromEntries(Object.entries(saved.splits ?? {}).filter(([, cuts]) => areFractions(cuts))),
    numbers: numbersIn(saved.numbers),
    unsent: unsentAfterDetach(saved, sessions),
    sent: [],
    replies: repliesIn(saved.replies),
    proposals: proposalsIn(saved.proposals),
  };
}
