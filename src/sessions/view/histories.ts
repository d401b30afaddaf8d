import { clamp } from 'es-toolkit';
import { LRUCache } from 'lru-cache';
import { SpinneyError } from '../../base/errors.ts';
import type { Results } from '../../protocol/api.ts';
import type { HistoryPage } from '../../protocol/methods/panes.ts';
import type { Emulator } from '../../terminal/emulator/emulator.ts';
import { FrozenHistory } from '../../terminal/emulator/frozen-history.ts';

/** For one client, were every row unpacked. Beyond this its oldest snapshots go, though never its only one. */
const MAX_HISTORY_BYTES = 512 * 1024 * 1024;

/** The snapshots that one client is reading in copy mode, by session. */
export class OpenHistories extends LRUCache<string, FrozenHistory> {
  constructor(maxSize = MAX_HISTORY_BYTES) {
    super({ maxSize, sizeCalculation: ({ bytes }) => clamp(Math.ceil(bytes), 1, maxSize) });
  }

  open(session: string, emulator: Emulator): Results['openHistory'] {
    const snapshot = new FrozenHistory(emulator);
    this.set(session, snapshot);
    const { pageStarts, screen } = snapshot.outline;
    // The page before the screen's own lets the client scroll before it has to ask for more.
    const near = [...pageStarts.keys()].slice(Math.max(0, pageStarts.findLastIndex((line) => line <= screen.line) - 1));
    return { ...snapshot.outline, lastPages: near.flatMap((page) => snapshot.page(page) ?? []) };
  }

  read(session: string, page: number): HistoryPage {
    const found = this.peek(session)?.page(page);
    if (found) return found;
    throw new SpinneyError(
      'no-history',
      'The server no longer holds that part of the history.',
      'Open copy mode again.',
    );
  }
}
