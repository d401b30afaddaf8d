import { maxBy } from 'es-toolkit';
import type { FileChange } from '../../../../protocol/methods/review.ts';
import type { Block, LineRow, Row } from './rows.ts';

/** In a block with more pairs than this to choose from, lines are paired by their places. */
const MAX_PAIRS = 400;
const MIN_LIKENESS = 0.4;

/** The share of two lines that is their common start and end. It is rough, but quick enough for a whole diff at once. */
function likeness(before: LineRow, after: LineRow): number {
  const [one, other] = [before.text.trim(), after.text.trim()];
  const shorter = Math.min(one.length, other.length);
  let [start, end] = [0, 0];
  while (start < shorter && one[start] === other[start]) start++;
  while (start + end < shorter && one.at(-1 - end) === other.at(-1 - end)) end++;
  return (2 * (start + end)) / (one.length + other.length || 1);
}

/** A line that was edited goes beside what it became. Those between two such lines are paired in their order. */
function addBlock(rows: Row[], file: FileChange, { removed, added }: Block): void {
  let [old, fresh] = [0, 0];
  const addUpTo = (oldEnd: number, freshEnd: number): void => {
    while (old < oldEnd || fresh < freshEnd) {
      const [left, right] = [old < oldEnd ? removed[old++] : undefined, fresh < freshEnd ? added[fresh++] : undefined];
      rows.push({ kind: 'pair', file, old: left, new: right });
    }
  };
  if (removed.length !== added.length && removed.length * added.length <= MAX_PAIRS) {
    for (const [at, line] of removed.entries()) {
      const best = maxBy(added.slice(fresh), (each) => likeness(line, each));
      if (!best || likeness(line, best) < MIN_LIKENESS) continue;
      addUpTo(at, added.indexOf(best));
      addUpTo(old + 1, fresh + 1);
    }
  }
  addUpTo(removed.length, added.length);
}

/** The same rows side by side. A file that is only added or only deleted keeps the whole width. */
export function inPairs(rows: Row[]): Row[] {
  const paired: Row[] = [];
  rows.forEach((row, index) => {
    const { file } = row;
    const previous = rows[index - 1];
    if (!file || file.status === 'added' || file.status === 'deleted') paired.push(row);
    else if (row.kind === 'note' && previous?.kind === 'line' && previous.block)
      // It follows the whole block now, so its place no longer says which side it is about.
      paired.push({ ...row, text: `${row.text} of the ${previous.sign === '-' ? 'old' : 'new'} file` });
    else if (row.kind !== 'line') paired.push(row);
    else if (!row.block) paired.push({ kind: 'pair', file, old: row, new: row });
    else if (row === (row.block.removed[0] ?? row.block.added[0])) addBlock(paired, file, row.block);
  });
  return paired;
}
