import { clamp } from 'es-toolkit';
import { useMemo, useState } from 'react';
import type { Size } from '../../../protocol/api.ts';
import type { Diff } from '../../../protocol/methods/review.ts';
import type { Run } from '../../../protocol/screen.ts';
import type { Store } from '../../app/store.ts';
import { type Binding, scrollKeys } from '../../widgets/keys.tsx';
import { rowsOf } from './diff/rows.ts';
import { ScrolledRows } from './diff/scrolled-rows.ts';

export interface DiffView {
  /** For `Lines`. There are none if there is no diff, or nothing in it. */
  lines(): Run[][];
  /** The keys that scroll every page. Put a page's own `j` and `k` before them. */
  keys: Binding[];
}

/** A diff that is only read, as the review draws it. It goes back to its start when `key` changes. */
export function useDiffView(_store: Store, diff: Diff | undefined, size: Size, key?: string): DiffView {
  const rows = useMemo(() => (diff ? rowsOf(diff) : []), [diff]);
  const [place, setPlace] = useState({ key, top: 0 });
  const view = new ScrolledRows(rows, size, place.key === key ? place.top : 0);
  const scrollBy = (count: number): void => setPlace({ key, top: clamp(view.top + count, 0, view.lastTop) });
  return {
    lines: () => view.lines(),
    keys: scrollKeys(view.shown - 1, scrollBy, view.lastTop > 0 ? 'scroll' : undefined),
  };
}
