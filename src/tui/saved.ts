import type { SavedLayout } from '../protocol/model.ts';
import type { Arrangement } from './layout/arrangement.ts';
import { type Unsent, unsentIn } from './unsent.ts';

/** The part of the UI's state that the server keeps, and that comes back after a detach. */
export interface Kept extends Arrangement {
  unsent: Unsent;
}

export function toSaved(state: Kept): SavedLayout {
  const { focus, previousFocus, style, zoomed, withSidebar, sidebarColumns, order, hidden, splits } = state;
  const unsent = unsentIn(state.unsent);
  return { focus, previousFocus, style, zoomed, withSidebar, sidebarColumns, order, hidden, splits, unsent };
}

const idIn = (value: unknown): string | null => (typeof value === 'string' ? value : null);
const idsIn = (value: unknown): string[] => (Array.isArray(value) ? value.flatMap((each) => idIn(each) ?? []) : []);
const areFractions = (value: unknown): boolean => Array.isArray(value) && value.every(Number.isFinite);

/** Any release may have saved it, so whatever is not understood gets its default. */
export function fromSaved(saved: SavedLayout): Kept {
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
