import { clamp } from 'es-toolkit';
import type { BoxProps } from 'ink';
import { type ReactElement, useState } from 'react';
import type { Size } from '../../protocol/api.ts';
import type { Run } from '../../protocol/screen.ts';
import { type Span, styled } from '../../terminal/cells/spans.ts';
import { Lines } from './cells.tsx';
import { type Binding, on, PAGE_KEYS, scrollKeys } from './keys.tsx';

/** The column at the left of a row, which marks the current one. */
export function cursorIf(isCurrent: boolean): Span {
  return isCurrent ? ['▌', styled('cyan')] : [' '];
}

/** The part of a list that fits in `rows`, around its current item. */
export function windowOf(count: number, current: number, rows: number): [first: number, end: number] {
  const first = Math.max(0, Math.min(count - rows, current - Math.floor(rows / 2)));
  return [first, Math.min(count, first + rows)];
}

/** The item that many places on, or the last that there is. */
export function itemAfter<T>(items: T[], item: T, places: number): T {
  return items[clamp(items.indexOf(item) + places, 0, items.length - 1)] ?? item;
}

interface ListProps<T> extends BoxProps {
  items: T[];
  /** The index of the item that is kept in sight. */
  current: number;
  /** Called only for those in sight. */
  row(item: T, isCurrent: boolean, columns: number): Run[];
}

export function List<T>({ items, current, row, ...box }: ListProps<T>): ReactElement {
  const lines = ({ columns, rows }: Size): Run[][] => {
    const [first, end] = windowOf(items.length, current, rows);
    return items.slice(first, end).map((item, offset) => row(item, first + offset === current, columns));
  };
  return <Lines lines={lines} {...box} />;
}

/** For text that is only read: the lines that show in `rows`, and keys whose hint says how much is below. */
export function useScroll<T>(lines: T[], rows: number): { shown: T[]; keys: Binding[] } {
  const [wanted, setTop] = useState(0);
  const last = Math.max(0, lines.length - rows);
  const top = Math.min(wanted, last);
  const scrollBy = (count: number): void => setTop(clamp(top + count, 0, last));
  const hint = last === 0 ? undefined : top < last ? `${last - top} more` : 'scroll';
  const keys = [on({ ...PAGE_KEYS.move, label: '↑ ↓' }, scrollBy, hint), ...scrollKeys(rows, scrollBy)];
  return { shown: lines.slice(top, top + rows), keys };
}
