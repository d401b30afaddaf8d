import { type Bindings, bind, PAGE_KEYS, type Step } from '../../../widgets/keys.tsx';
import { capacityOf, roomIn } from '../diff/row-lines.ts';
import type { Row } from '../diff/rows.ts';
import { REVIEW_KEYS } from '../keys.ts';
import type { Review } from '../review.ts';
import { stepCommit } from './ranges.ts';

export type Focus = 'diff' | 'files' | 'commits';

/** The keys that move the cursor. In a list, `j` and `k` go by file or by commit. */
export function movesIn(review: Review, focus: Focus): Bindings {
  const { view, rows } = review;
  const line = (step: Step): void => view.step(step);
  return [
    ...bind(PAGE_KEYS, {
      move: focus === 'diff' ? line : (step) => (focus === 'files' ? stepFile : stepCommit)(review, step),
      line,
      screen: (step) => view.scroll(step),
      half: (step) => view.scroll(step / 2),
      end: (step) => view.moveTo(step * rows.length),
    }),
    ...bind(REVIEW_KEYS, {
      file: (step) => jump(review, 'file', step),
      hunk: (step) => jump(review, 'hunk', step),
      nextComment: (step) => jump(review, 'comment', step),
      pan: (step) => pan(review, step),
      match: (step) => toMatch(review, view.cursor + step, step),
    }),
  ];
}

/** To the next or the last row of a kind. A thread counts as a comment. A file or a hunk comes to the top of the screen. */
function jump(review: Review, kind: Row['kind'], step: Step): void {
  const { rows, view } = review;
  const isWanted = (row: Row, index: number): boolean =>
    (row.kind === 'thread' && row.index === 0 ? 'comment' : row.kind) === kind && (index - view.cursor) * step > 0;
  const index = step === 1 ? rows.findIndex(isWanted) : rows.findLastIndex(isWanted);
  if (index === -1) return;
  if (kind === 'comment') view.moveTo(index, Math.floor(review.size.rows / 3));
  else view.moveTo(index, rows[index - 1]?.kind === 'file' && kind === 'hunk' ? 1 : 0);
}

/** With `above`, scrolls so that just that many rows show above it. */
export function toFileHeader({ rows, view }: Review, file: Row['file'], above?: number): void {
  const header = rows.findIndex((row) => row.kind === 'file' && row.file === file);
  if (header !== -1) view.moveTo(header, above);
}

function stepFile(review: Review, step: Step): void {
  toFileHeader(review, review.row?.file);
  jump(review, 'file', step);
}

/** Along the line while there is more of it that way, and then to the other side. */
function pan(review: Review, step: Step): void {
  const { row, line, look, pan } = review;
  const from = pan && pan.line === line ? pan.skip : 0;
  // By halves, so that nothing is passed over in a line of wide characters.
  const skip = row ? Math.max(0, from + step * Math.floor(capacityOf(row, look) / 2)) : 0;
  if (line && skip !== from && skip < line.text.length) review.pan = { line, skip };
  else review.side = step === 1 ? 'new' : 'old';
}

/** To the nearest from `start` on, going round at the end. */
export function toMatch(review: Review, start: number, step: Step): void {
  const { search, hits, rows, view, look, size } = review;
  const inOrder = step === 1 ? hits : hits.toReversed();
  const index = inOrder.find((at) => (at - start) * step >= 0) ?? inOrder[0] ?? -1;
  const row = rows[index];
  if (!search || !row) return;
  view.moveTo(index, Math.floor(size.rows / 3));
  if (row.kind === 'pair') review.side = row.new && search.firstIn(row.new.text) !== -1 ? 'new' : 'old';
  const { line } = review;
  const at = search.firstIn(line?.text ?? '');
  const isHidden = line && at + search.text.length > capacityOf(row, look);
  review.pan = isHidden ? { line, skip: Math.max(0, at - Math.floor(roomIn(row, look) / 2)) } : undefined;
}
