import { clamp } from 'es-toolkit';
import { LRUCache } from 'lru-cache';
import type { FrozenHistory } from '../../terminal/emulator/frozen-history.ts';

/** For one client, were every row unpacked. Beyond this its oldest snapshots go, though never its only one. */
const MAX_BYTES = 512 * 1024 * 1024;

/** The snapshots that one client is reading in copy mode, by session. */
export class OpenHistories extends LRUCache<string, FrozenHistory> {
  constructor(clientGone: AbortSignal, maxSize = MAX_BYTES) {
    super({ maxSize, sizeCalculation: ({ bytes }) => clamp(Math.ceil(bytes), 1, maxSize) });
    clientGone.addEventListener('abort', () => this.clear());
  }
}
