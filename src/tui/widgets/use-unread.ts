import { useState } from 'react';
import type { Run } from '../../protocol/screen.ts';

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
