import { SpinneyError } from './errors.ts';

// docs/reference/limits.md states these. Those of a diff are in worktree/review/diff.ts.

const MB = 1024 * 1024;

/** The most that the `maxSessions` setting allows. */
export const MAX_SESSIONS = 1000;
/** Of a project's backlog: its tasks, and their prompts and commands together. */
export const MAX_QUEUED = 1000;
export const MAX_QUEUED_CHARS = 10_000_000;
/** How many of a swarm's tasks run at once, unless `--jobs` says. */
export const DEFAULT_JOBS = 4;
export const MAX_SCROLLBACK_ROWS = 100_000;
/** Linux refuses a single argument or variable above 128 KiB. */
export const MAX_PROMPT_BYTES = 120_000;
/** As much as a pty keeps for a program that is slow to read. */
export const MAX_PASTE_BYTES = 32 * MB;
/** Of what an agent's hook gives the inbox: a tool's input as JSON, and the message that ends a turn. */
export const MAX_REQUEST_CHARS = 500_000;
export const MAX_LAST_MESSAGE_CHARS = 20_000;
/** Far above the largest usual message, a pane's whole history. */
export const MAX_MESSAGE_CHARS = 64 * MB;

/** The start of a text, up to the last whole character that a prompt has room for. */
export function withinPromptLimit(text: string): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(MAX_PROMPT_BYTES)).read);
}

export function tooLarge(what: string, limit: number, hint: string): SpinneyError {
  return new SpinneyError('too-large', `${what} is over the limit of ${limit / MB} MB, so none of it was sent.`, hint);
}
