import type { FileChange } from '../../../../protocol/methods/review.ts';
import type { Row } from './rows.ts';

/** One that is only added or only deleted would leave half the screen empty. */
function hasTwoSides({ status }: FileChange): boolean {
  return status !== 'added' && status !== 'deleted';
}

/** The same rows side by side: each removed line is beside the added one that has its place in their block. */
export function inPairs(rows: Row[]): Row[] {
  const paired: Row[] = [];
  rows.forEach((row, index) => {
    const previous = rows[index - 1];
    if (row.kind !== 'line' || !hasTwoSides(row.file)) {
      // It follows the whole block now, so its place no longer says which side it is about.
      const isOfOneSide =
        row.kind === 'note' && previous?.kind === 'line' && previous.block && hasTwoSides(previous.file);
      paired.push(
        isOfOneSide ? { ...row, text: `${row.text} of the ${previous.sign === '-' ? 'old' : 'new'} file` } : row,
      );
      return;
    }
    const { file, block } = row;
    if (!block) paired.push({ kind: 'pair', file, old: row, new: row });
    else if (row === (block.removed[0] ?? block.added[0]))
      for (let at = 0; at < Math.max(block.removed.length, block.added.length); at++)
        paired.push({ kind: 'pair', file, old: block.removed[at], new: block.added[at] });
  });
  return paired;
}
