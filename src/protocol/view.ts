// What a client that shows panes asks of the terminal server. Only its own build may, so nothing here is checked.

import type { Size, Spec } from './methods/declare.ts';
import type { Appearance, HistoryOutline, HistoryPage, MouseEvent } from './methods/panes.ts';
import type { Frame } from './screen.ts';

/** A `session` is always an id. */
export interface ViewMethods {
  /** The panes that this client shows, and the one that has its keyboard. Starts `frames` events, and sizes their ptys. */
  view: Spec<{ panes: (Size & { id: string })[]; focus?: string | null }>;
  input: Spec<{ session: string; data: string; paste?: boolean }>;
  /** In the pane's own coordinates. */
  mouse: Spec<{ session: string; event: MouseEvent }>;
  /** Sizes a pane that no client shows. */
  presize: Spec<Size & { session: string }>;
  /** This client is the one in use, and its terminal looks like this. */
  terminal: Spec<{ appearance: Appearance }>;
  /**
   * Takes a snapshot of a pane's history and screen, in place of any that this client has of it. `lastPages` hold the
   * screen and what is just above it.
   */
  openHistory: Spec<{ session: string }, HistoryOutline & { lastPages: HistoryPage[] }>;
  readHistory: Spec<{ session: string; page: number }, HistoryPage>;
  closeHistory: Spec<{ session: string }>;
}

export type ViewMethod = keyof ViewMethods;

const VIEW_METHODS: Record<ViewMethod, true> = {
  view: true,
  input: true,
  mouse: true,
  presize: true,
  terminal: true,
  openHistory: true,
  readHistory: true,
  closeHistory: true,
};

export function isViewMethod(method: string): method is ViewMethod {
  return Object.hasOwn(VIEW_METHODS, method);
}

export interface ViewEvents {
  frames: Frame[];
  /** Another client has been used since this one. It should call `terminal` when it is next used. */
  overtaken: null;
  /** A pane's program has copied this. Only the client in use is told. */
  copy: { text: string };
  bell: { session: string };
}
