import { clamp } from 'es-toolkit';
import { useMemo, useState } from 'react';
import type { Size } from '../../../protocol/api.ts';
import type { Diff } from '../../../protocol/methods/review.ts';
import type { Run } from '../../../protocol/screen.ts';
import type { Store } from '../../app/store.ts';
import { type Binding, scrollKeys } from '../../widgets/keys.tsx';
import { newDrawnRows, tintsIn } from './colours.ts';
import { inPairs } from './diff/pairs.ts';
import { digitsFor, rowsOf } from './diff/rows.ts';
import { ScrolledRows } from './diff/scrolled-rows.ts';

/** What the review's diff has when it turns to two sides. */
const COLUMNS_FOR_TWO_SIDES = 148;

export interface DiffView {
  /** For `Lines`. There are none if there is no diff, or nothing in it. */
  lines(): Run[][];
  /** The keys that scroll every page. Put a page's own `j` and `k` before them. */
  keys: Binding[];
}

/** A diff that is only read, as the review draws it. It goes back to its start when `key` changes. */
export function useDiffView(store: Store, diff: Diff | undefined, size: Size, key?: string): DiffView {
  const isSideBySide = size.columns >= COLUMNS_FOR_TWO_SIDES && store.state.isSideBySide !== false;
  const { rows, drawn, ...look } = useMemo(() => {
    const unified = diff ? rowsOf(diff) : [];
    const rows = isSideBySide ? inPairs(unified) : unified;
    return { rows, isSideBySide, digits: digitsFor(unified), drawn: newDrawnRows(store) };
  }, [store, diff, isSideBySide]);
  const [place, setPlace] = useState({ key, top: 0 });
  const view = new ScrolledRows(rows, size, { ...look, tints: tintsIn(store) }, place.key === key ? place.top : 0);
  const scrollBy = (count: number): void => setPlace({ key, top: clamp(view.top + count, 0, view.lastTop) });
  const hint = view.lastTop > 0 ? 'scroll' : undefined;
  return { lines: () => view.lines(drawn), keys: scrollKeys(view.shown - 1, scrollBy, hint) };
}
