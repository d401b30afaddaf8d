import type { XtermBuffer } from './internals.ts';
import type { PackedLine } from './scrollback.ts';

/** Blocks of this size copy several times as quickly as one long array, for which V8 maps new memory. */
const BLOCK_ROWS = 4096;

/** A buffer's history as it was at one moment. It shares the rows, since they cannot change. */
export class HeldHistory {
  readonly length: number;
  private readonly blocks: PackedLine[][] = [];

  constructor({ lines, ybase }: XtermBuffer) {
    this.length = ybase;
    for (let held = 0; held < ybase; ) {
      const start = (lines._startIndex + held) % lines.maxLength;
      const count = Math.min(BLOCK_ROWS, ybase - held, lines.maxLength - start);
      this.blocks.push(lines._array.slice(start, start + count) as PackedLine[]);
      held += count;
    }
  }

  get last(): PackedLine | undefined {
    return this.blocks.at(-1)?.at(-1);
  }

  all(): PackedLine[] {
    return ([] as PackedLine[]).concat(...this.blocks);
  }

  /** The rows that follow this one, or all of them. Undefined if it is no longer there. */
  after(row: PackedLine | undefined): Iterable<PackedLine> | undefined {
    if (!row) return this;
    const at = this.blocks.findLastIndex((block) => block.includes(row));
    const block = this.blocks[at];
    return block && rowsOf([block.slice(block.indexOf(row) + 1), ...this.blocks.slice(at + 1)]);
  }

  [Symbol.iterator](): Iterator<PackedLine> {
    return rowsOf(this.blocks);
  }
}

function* rowsOf(blocks: PackedLine[][]): Generator<PackedLine> {
  for (const block of blocks) yield* block;
}
