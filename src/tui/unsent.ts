/** They are saved again at each change, which a huge paste would slow down. */
const MAX_SAVED_PROMPT_LENGTH = 50_000;

/** Prompts that have been written and have reached no agent. */
export interface Unsent {
  /** For a new session. */
  first: string;
  /** For running ones. */
  next: string;
  /** Sent, and turned away. */
  refused: string;
}

/** Those that are fit to be saved, or to be taken from what was. */
export function unsentIn(value: unknown): Unsent {
  const { first, next, refused }: Partial<Record<keyof Unsent, unknown>> = value ?? {};
  const kept = (text: unknown): string =>
    typeof text === 'string' && text.length <= MAX_SAVED_PROMPT_LENGTH ? text : '';
  return { first: kept(first), next: kept(next), refused: kept(refused) };
}
