import { clamp } from 'es-toolkit';
import type { BoxProps } from 'ink';
import { type ReactElement, useState } from 'react';
import type { Run } from '../../protocol/panes/screen.ts';
import { Lines } from './cells.tsx';
import { type Binding, on, PAGE_KEYS, scrollKeys } from './keys.ts';

export interface Scroll {
  top: number;
  rows: number;
  /** With a hint that says how much is below. */
  keys: Binding[];
}

/** The place in a text of `count` lines, of which `rows` show at once. */
export function useScroll(count: number, rows: number): Scroll {
  const [wanted, setTop] = useState(0);
  const last = Math.max(0, count - rows);
  const top = Math.min(wanted, last);
  const scrollBy = (lines: number): void => setTop(clamp(top + lines, 0, last));
  const hint = last === 0 ? undefined : top < last ? `${last - top} more` : 'scroll';
  return { top, rows, keys: [on({ ...PAGE_KEYS.move, label: '↑ ↓' }, scrollBy, hint), ...scrollKeys(rows, scrollBy)] };
}

interface ScrollViewProps<T> extends BoxProps {
  scroll: Scroll;
  items: T[];
  /** Called only for those in sight. */
  line(item: T, columns: number): Run[];
}

export function ScrollView<T>({ scroll: { top, rows }, items, line, ...box }: ScrollViewProps<T>): ReactElement {
  const shown = items.slice(top, top + rows);
  return <Lines height={rows} lines={({ columns }) => shown.map((item) => line(item, columns))} {...box} />;
}
