import { DEFAULT_CONTEXT, MAX_CONTEXT } from '../../../protocol/review/diff-range.ts';
import type { Step } from '../../widgets/keys.ts';
import { capacityOf } from './diff/row-lines.ts';
import { type Row, textOf } from './diff/rows.ts';
import type { Review } from './review.ts';

const CONTEXTS = [0, DEFAULT_CONTEXT, 10, 30, MAX_CONTEXT];

/** To the next or the last row of a kind. A file or a hunk comes to the top of the screen. */
export function jump(review: Review, kind: Row['kind'], step: Step): void {
  const { rows, view } = review;
  const isWanted = (row: Row, index: number): boolean => row.kind === kind && (index - view.cursor) * step > 0;
  const index = step === 1 ? rows.findIndex(isWanted) : rows.findLastIndex(isWanted);
  if (index === -1) return;
  if (kind === 'comment') view.moveTo(index, Math.floor(review.size.rows / 3));
  else view.moveTo(index, rows[index - 1]?.kind === 'file' && kind === 'hunk' ? 1 : 0);
}

function toFileHeader({ rows, row, view }: Review): void {
  const header = rows.findIndex(({ kind, file }) => kind === 'file' && file === row?.file);
  if (header !== -1) view.moveTo(header);
}

export function stepFile(review: Review, step: Step): void {
  toFileHeader(review);
  jump(review, 'file', step);
}

export function stepCommit(review: Review, step: Step): void {
  const { scopes, only } = review;
  const index = scopes.indexOf(only) + step;
  if (index >= 0 && index < scopes.length) void review.narrowTo(scopes[index]);
}

export function pan(review: Review, step: Step): void {
  const { row, look } = review;
  if (row?.kind !== 'line') return;
  // By halves, so that nothing is passed over in a line of wide characters.
  const skip = (review.pan?.row === row ? review.pan.skip : 0) + step * Math.floor(capacityOf(look) / 2);
  if (skip < row.text.length) review.pan = { row, skip: Math.max(0, skip) };
}

export function toMatch(review: Review, start: number, step: Step): void {
  const { search, rows, view, look, size } = review;
  const index = search?.nearest(rows, start, step) ?? -1;
  const row = rows[index];
  if (!search || !row) return;
  view.moveTo(index, Math.floor(size.rows / 3));
  const at = search.firstIn(textOf(row));
  review.pan = at + search.text.length > capacityOf(look) ? { row, skip: Math.max(0, at - look.columns) } : undefined;
}

export function toggleFold(review: Review): void {
  const path = review.row?.file?.path;
  if (path === undefined) return;
  toFileHeader(review);
  if (!review.folded.delete(path)) review.folded.add(path);
  review.arrange();
}

export function changeContext(review: Review, step: Step): void {
  review.context = CONTEXTS[CONTEXTS.indexOf(review.context) + step] ?? review.context;
  review.store.say(review.context === MAX_CONTEXT ? 'Whole files.' : `${review.context} lines of context.`);
  void review.reload();
}
