import { sumBy } from 'es-toolkit';
import type { Snapshot } from '../../sessions/snapshot.ts';

/** For one client, were every row unpacked. Beyond this its oldest snapshots go, though never its only one. */
const MAX_BYTES = 512 * 1024 * 1024;

/** The snapshots that one client is reading, by session. */
export class OpenHistories {
  private readonly open = new Map<string, Snapshot>();

  constructor(
    clientGone: AbortSignal,
    private readonly maxBytes = MAX_BYTES,
  ) {
    clientGone.addEventListener('abort', () => this.open.clear());
  }

  get(session: string): Snapshot | undefined {
    return this.open.get(session);
  }

  keep(session: string, snapshot: Snapshot): void {
    this.free(session);
    let bytes = sumBy([...this.open.values(), snapshot], (each) => each.bytes);
    for (const [oldest, freed] of this.open) {
      if (bytes <= this.maxBytes) break;
      this.free(oldest);
      bytes -= freed.bytes;
    }
    this.open.set(session, snapshot);
  }

  free(session: string): void {
    this.open.delete(session);
  }
}
