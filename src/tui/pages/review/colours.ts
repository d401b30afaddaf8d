import type { Store } from '../../app/store.ts';
import { DrawnRows } from './diff/drawn-rows.ts';
import { Syntax } from './diff/syntax/syntax.ts';
import { type Tints, tintsFor } from './diff/tints.ts';

/** For one diff on the screen. */
export function newDrawnRows(store: Store): DrawnRows {
  return new DrawnRows(process.env.NO_COLOR ? undefined : new Syntax(), () => store.redraw());
}

export function tintsIn({ state }: Store): Tints | undefined {
  return tintsFor(state.background, process.env);
}
