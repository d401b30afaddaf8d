import type { SavedLayout } from '../../protocol/sessions.ts';
import type { Arrangement } from '../layout/screen.ts';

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
function unsentIn(value: unknown): Unsent {
  const { first, next, refused }: Partial<Record<keyof Unsent, unknown>> = value ?? {};
  const kept = (text: unknown): string =>
    typeof text === 'string' && text.length <= MAX_SAVED_PROMPT_LENGTH ? text : '';
  return { first: kept(first), next: kept(next), refused: kept(refused) };
}

/** The part of the UI's state that the server keeps, and that comes back after a detach. */
export interface SavedState extends Arrangement {
  unsent: Unsent;
}

export function toSaved(state: SavedState): SavedLayout {
  const { focus, previousFocus, style, zoomed, withSidebar, sidebarColumns, order, hidden, splits } = state;
  const unsent = unsentIn(state.unsent);
  return { focus, previousFocus, style, zoomed, withSidebar, sidebarColumns, order, hidden, splits, unsent };
}

const idIn = (value: unknown): string | null => (typeof value === 'string' ? value : null);
const idsIn = (value: unknown): string[] => (Array.isArray(value) ? value.flatMap((each) => idIn(each) ?? []) : []);
const areFractions = (value: unknown): boolean => Array.isArray(value) && value.every(Number.isFinite);

/** An earlier release may have saved it, so whatever is not understood gets its default. */
export function fromSaved(saved: SavedLayout): SavedState {
  return {
    focus: idIn(saved.focus),
    previousFocus: idIn(saved.previousFocus),
    style: saved.style === 'stacked' ? 'stacked' : 'tiled',
    zoomed: saved.zoomed === true,
    withSidebar: saved.withSidebar !== false,
    sidebarColumns: Number.isInteger(saved.sidebarColumns) ? Number(saved.sidebarColumns) : null,
    order: idsIn(saved.order),
    hidden: idsIn(saved.hidden),
    splits: Object.fromEntries(Object.entries(saved.splits ?? {}).filter(([, cuts]) => areFractions(cuts))),
    unsent: unsentIn(saved.unsent),
  };
}
