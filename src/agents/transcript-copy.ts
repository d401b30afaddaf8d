import { createWriteStream } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { entriesOf } from './own-files.ts';
import type { Conversation, CutContext, RecordedTurn, Split, Transcripts } from './profile.ts';

/** A transcript that only ever grows, so that its lines up to any turn are the conversation as it was then. */
export interface Log<Entry> {
  /** Makes a reader, which is given each entry in order and says which turn it opens, if any. */
  reader(): (entry: Entry) => RecordedTurn | undefined;
  /** What the copy holds in its place, if anything. */
  copied(entry: Entry, id: string): Entry | undefined;
}

/** Both of these stream, since a transcript can hold hundreds of megabytes. */
export function cutByCopying<Entry>({ reader, copied }: Log<Entry>): Transcripts {
  return {
    async turnsOf({ transcript }: Conversation): Promise<RecordedTurn[]> {
      const turnOpenedBy = reader();
      const turns: RecordedTurn[] = [];
      for await (const entry of entriesOf<Entry>(transcript)) {
        const turn = turnOpenedBy(entry);
        if (turn) turns.push(turn);
      }
      return turns;
    },

    async cut(source: Conversation, { kept }: Split, { id, folder }: CutContext): Promise<Conversation> {
      async function* lines(): AsyncGenerator<string> {
        const turnOpenedBy = reader();
        let turns = 0;
        for await (const entry of entriesOf<Entry>(source.transcript)) {
          if (turnOpenedBy(entry) && ++turns > kept.length) return;
          const copy = copied(entry, id);
          if (copy) yield `${JSON.stringify(copy)}\n`;
        }
      }
      const transcript = join(folder, `${id}.jsonl`);
      await mkdir(folder, { recursive: true, mode: 0o700 });
      await pipeline(lines, createWriteStream(transcript, { mode: 0o600, flush: true }));
      return { id, transcript, isCopy: true };
    },
  };
}
