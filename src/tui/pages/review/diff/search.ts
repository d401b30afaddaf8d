import { TextSearch } from '../../../widgets/text-search.ts';
import { type Row, textOf } from './rows.ts';

/** Among the rows of a diff. */
export class Search extends TextSearch {
  private known?: { rows: Row[]; hits: number[] };

  /** The indexes of the rows that have it. */
  hitsIn(rows: Row[]): number[] {
    if (this.known?.rows !== rows) {
      const hits: number[] = [];
      rows.forEach((row, index) => {
        if (row.kind !== 'hunk' && this.firstIn(textOf(row)) !== -1) hits.push(index);
      });
      this.known = { rows, hits };
    }
    return this.known.hits;
  }

  /** The nearest hit from `start` on, going round at the end. */
  nearest(rows: Row[], start: number, step: 1 | -1): number | undefined {
    const hits = this.hitsIn(rows);
    return step === 1
      ? (hits.find((at) => at >= start) ?? hits[0])
      : (hits.findLast((at) => at <= start) ?? hits.at(-1));
  }
}
