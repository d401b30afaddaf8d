import type { Decoration, Run } from '../../protocol/screen.ts';

/** Cells that have a link, or more than a plain underline. */
export type Decorated = [from: number, to: number, decoration: Decoration];

const SURROGATE = /[\ud800-\udfff]/;

/** The text in each cell of a run. The second cell of a wide glyph has none. */
function cellsOf([text, , , , width]: Run): string[] {
  if (!width) return [...text];
  return width === 2 ? [text, ''] : [text];
}

function hasOneUnitPerCell(run: Run): boolean {
  return !run[4] && !SURROGATE.test(run[0]);
}

/** A line of history, at any width. It is addressed by cell, and never gives out half a glyph. */
export class Line {
  readonly text: string;
  /** Left out where the text itself can be indexed by cell, which is so for most lines. */
  private readonly cells?: string[];
  /** Worked out when first needed: most lines are only ever searched. */
  private cellStarts?: number[];
  private runStarts?: number[];
  private wrapped?: { columns: number; starts: number[] };

  constructor(
    private readonly runs: Run[],
    /** It goes on in the next line. */
    readonly isCut = false,
    readonly decorations: Decorated[] = [],
  ) {
    this.text = runs.map(([text]) => text).join('');
    if (!runs.every(hasOneUnitPerCell)) this.cells = runs.flatMap(cellsOf);
  }

  get width(): number {
    return (this.cells ?? this.text).length;
  }

  get isBlank(): boolean {
    return !/\S/.test(this.text);
  }

  /** Where the first glyph that is not a blank starts. */
  get first(): number {
    return this.cellAt(Math.max(0, this.text.search(/\S/)));
  }

  /** Where the last glyph that is not a blank starts. */
  get last(): number {
    return this.cellAt(Math.max(0, this.text.trimEnd().length - 1));
  }

  /** Beyond the end there are blanks. */
  glyphAt(cell: number): string {
    return (this.cells ?? this.text)[this.startOf(cell)] ?? ' ';
  }

  startOf(cell: number): number {
    return this.cells?.[cell] === '' ? cell - 1 : cell;
  }

  /** The cell after the glyph that is in this one. */
  after(cell: number): number {
    return this.cells?.[cell + 1] === '' ? cell + 2 : cell + 1;
  }

  /** The cell that shows the character at an index of `text`. */
  cellAt(index: number): number {
    if (!this.cells) return index;
    this.cellStarts ??= startsOf(this.cells.map(({ length }) => length));
    return this.startOf(partAt(this.cellStarts, index));
  }

  slice(from: number, to: number): string {
    return this.cells ? this.cells.slice(this.startOf(from), to).join('') : this.text.slice(from, to);
  }

  /** The glyphs that start in these cells, with their styles. */
  runsIn(from: number, to: number): Run[] {
    this.runStarts ??= startsOf(this.runs.map((run) => (this.cells ? cellsOf(run) : run[0]).length));
    const starts = this.runStarts;
    const first = partAt(starts, from);
    return this.runs.slice(first, partAt(starts, to - 1) + 1).flatMap((run, offset): Run[] => {
      const [start = 0, end = this.width] = [starts[first + offset], starts[first + offset + 1]];
      if (run[4]) return start >= from ? [run] : [];
      const [, ...style] = run;
      return [[this.slice(Math.max(from, start), Math.min(to, end)), ...style]];
    });
  }

  /** The first cell of each row that it takes in a pane this wide. */
  rowStarts(columns: number): number[] {
    if (this.wrapped?.columns !== columns) {
      const starts = [0];
      for (let start = 0; start + columns < this.width; starts.push(start))
        start = Math.max(this.startOf(start + columns), this.after(start));
      this.wrapped = { columns, starts };
    }
    return this.wrapped.starts;
  }
}

/** Where each of some parts starts, when they are laid end to end. */
function startsOf(lengths: number[]): number[] {
  let end = 0;
  return lengths.map((length) => {
    end += length;
    return end - length;
  });
}

/** The index of the last part that starts at or before a place, or 0 if none does. */
export function partAt(starts: number[], place: number): number {
  let [low, high] = [0, starts.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if ((starts[middle] ?? 0) <= place) low = middle;
    else high = middle - 1;
  }
  return low;
}
