import { isDeepStrictEqual } from 'node:util';
import type { Client } from '../../client/client.ts';
import type { Size } from '../../protocol/api.ts';
import { hasEnded } from '../../protocol/sessions/model.ts';
import { isTooSmall } from '../../terminal/cells/geometry.ts';
import type { Store } from '../app/store.ts';
import { paneSizes } from './screen.ts';

/** So that a dragged border or window does not reflow every pane at each step. */
const SETTLE_MS = 150;

/**
 * Gives the panes that are off the screen the size that they will have on it, so that going to one resizes nothing.
 * Returns the function to call with the panes that are on it, after each change.
 */
export function presizer(store: Store, client: Client): (shown: { id: string }[]) => void {
  let sent = new Map<string, Size>();
  let onScreen: string[] = [];
  let isDue = false;
  const presize = (): void => {
    isDue = false;
    const { state } = store;
    if (state.zoomed || isTooSmall(state.size)) return;
    const sizes = paneSizes(state);
    for (const { id, state: now, offline } of state.sessions) {
      const size = sizes.get(id);
      if (!size || onScreen.includes(id) || offline || hasEnded(now)) sizes.delete(id);
      else if (!isDeepStrictEqual(size, sent.get(id))) client.tell('presize', { session: id, ...size });
    }
    sent = sizes;
  };
  return (shown) => {
    onScreen = shown.map(({ id }) => id);
    for (const id of onScreen) sent.delete(id);
    if (!isDue) setTimeout(presize, SETTLE_MS).unref();
    isDue = true;
  };
}
