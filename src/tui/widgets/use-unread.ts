import { useState } from 'react';
import type { Run } from '../../protocol/screen.ts';
import { useScroll } from './cells.tsx';
import { type Binding, type Bindings, on } from './keys.tsx';
import { useSteady } from './use-steady.ts';

/**
 * The indexes of those `lines` that have never been among the `shown`. Other people's text goes to an agent only when
 * there are none. A line is known by its identity, so keep them from one render to the next.
 */
export function useUnread(lines: Run[][], shown: Run[][]): number[] {
  const [seen] = useState(() => new WeakSet<Run[]>());
  for (const line of shown) seen.add(line);
  const unread: number[] = [];
  lines.forEach((line, index) => {
    if (line.length > 0 && !seen.has(line)) unread.push(index);
  });
  return unread;
}

/** Text that scrolls, and a key that sends it. If it `mustBeRead`, that key first shows what has not been on the screen. */
export function useReadFirst(
  lines: Run[][],
  rows: number,
  send: Binding | undefined,
  mustBeRead: boolean,
): { shown: Run[][]; keys: Bindings } {
  const { shown, keys, scrollTo } = useScroll(lines, rows);
  const [unread] = useUnread(mustBeRead ? lines : [], shown);
  const steady = useSteady('', false);
  const readOn = (): void => {
    // A key that is held down must not go on to send what has only flashed by.
    steady.raise('answered');
    if (unread !== undefined) scrollTo(unread);
  };
  const isEarly = unread !== undefined || steady.doubt === 'answered';
  return { shown, keys: [...keys, send && isEarly ? on(send, readOn, 'read on, then send') : send] };
}
