import { reportOf } from '../../base/errors.ts';
import type { Client } from '../../client/client.ts';
import type { Run } from '../../protocol/screen.ts';
import { glyphsOf } from '../draw/spans.ts';
import { isOneColumnEach } from '../one-column.ts';
import { History } from './history.ts';

/** The server keeps its snapshot until `signal` fires, and nothing more is fetched after that. */
export async function openHistory(client: Client, session: string, signal: AbortSignal): Promise<History> {
  // It fails only where there is nothing left to free.
  signal.addEventListener('abort', () => void client.call('closeHistory', { session }).catch(() => {}));
  try {
    const { lastPages, ...outline } = await client.call('openHistory', { session });
    return new History(session, outline, lastPages, async (page) => {
      signal.throwIfAborted();
      return client.call('readHistory', { session, page });
    });
  } catch (error) {
    if (reportOf(error).code !== 'old-server') throw error;
    return capturedHistory(client, session);
  }
}

/** A server from an earlier release gives only plain text, and all of it at once. */
async function capturedHistory(client: Client, session: string): Promise<History> {
  const capture = async (history: boolean): Promise<string[]> =>
    (await client.call('capture', { session, history })).text.split('\n');
  const [all, onScreen] = await Promise.all([capture(true), capture(false)]);
  const lines = all.map((text): Run[] => (isOneColumnEach(text) ? [[text, 0, 0, 0]] : glyphsOf([[text]])));
  const outline = {
    lineCount: all.length,
    pageStarts: [0],
    screen: { line: Math.max(0, all.length - onScreen.length), cell: 0 },
    cursor: { line: all.length - 1, cell: 0 },
  };
  const page = { lines, isCut: false };
  return new History(session, outline, [page], async () => page);
}
