import type { Terminal } from '@xterm/headless';
import { coreOf, EMPTY_CELL, WORDS_PER_CELL, type XtermLine } from './internals.ts';

const SPACE = 0x20;

/**
 * xterm marks a row that goes on from the one above, and keeps the mark when that one is erased or moved away. Text
 * that has nothing to do with it would then be joined to it in a capture, a copy or a resize.
 */
export function mendWrappedRows(terminal: Terminal): void {
  const core = coreOf(terminal);
  const handler = core._inputHandler;
  const rowAt = (y: number): XtermLine | undefined =>
    y < terminal.rows ? core.buffer.lines.get(core.buffer.ybase + y) : undefined;
  const cutAbove = (y: number): void => {
    const row = rowAt(y);
    if (row) row.isWrapped = false;
  };

  /** As in tmux, a row that is erased whole stands alone, and one that is erased in part keeps its length. */
  const erasing = <T>(y: number, isWhole: boolean, erase: () => T): T => {
    if (isWhole) {
      cutAbove(y);
      cutAbove(y + 1);
    }
    const row = rowAt(y + 1)?.isWrapped ? rowAt(y) : undefined;
    if (!row) return erase();
    const last = (Math.min(row.getTrimmedLength(), terminal.cols) - 1) * WORDS_PER_CELL;
    const result = erase();
    if (row._data[last] === EMPTY_CELL) row._data[last] = EMPTY_CELL | SPACE;
    return result;
  };
  const eraseInRow = handler._eraseInBufferLine.bind(handler);
  handler._eraseInBufferLine = (y, start, end, cuts, isSelective) =>
    erasing(y, start === 0 && end >= terminal.cols, () => eraseInRow(y, start, end, cuts, isSelective));
  for (const name of ['eraseChars', 'deleteChars', 'insertChars'] as const) {
    const edit = handler[name].bind(handler);
    handler[name] = (parameters) => {
      const { x, y } = core.buffer;
      return erasing(y, x === 0 && (parameters.params[0] ?? 0) >= terminal.cols, () => edit(parameters));
    };
  }
  const clearRow = handler._resetBufferLine.bind(handler);
  handler._resetBufferLine = (y, isSelective) => {
    clearRow(y, isSelective);
    cutAbove(y + 1);
  };

  /** Rows are about to move within the scroll region, and part from those outside it. */
  const beforeMove = (firstKept: number): false => {
    const { scrollBottom } = core.buffer;
    if (firstKept <= scrollBottom) cutAbove(firstKept);
    cutAbove(scrollBottom + 1);
    return false;
  };
  const isInRegion = (): boolean => core.buffer.y >= core.buffer.scrollTop && core.buffer.y <= core.buffer.scrollBottom;
  core.registerCsiHandler({ final: 'L' }, () => isInRegion() && beforeMove(core.buffer.y));
  core.registerCsiHandler({ final: 'M' }, ({ params }) => isInRegion() && beforeMove(core.buffer.y + (params[0] || 1)));
  core.registerCsiHandler({ final: 'T' }, () => beforeMove(core.buffer.scrollTop));
  terminal.parser.registerEscHandler({ final: 'M' }, () => {
    const { y, scrollTop } = core.buffer;
    return y === scrollTop && beforeMove(y);
  });
  // A row that leaves by the top of the screen goes into the history, and so stays above the next.
  core.registerCsiHandler({ final: 'S' }, ({ params }) => {
    const { scrollTop } = core.buffer;
    return scrollTop > 0 && beforeMove(scrollTop + (params[0] || 1));
  });
  const scroll = core._bufferService.scroll.bind(core._bufferService);
  core._bufferService.scroll = (blank, isWrapped) => {
    const { scrollTop, scrollBottom } = core.buffer;
    if (scrollTop > 0) beforeMove(scrollTop + 1);
    else cutAbove(scrollBottom + 1);
    scroll(blank, isWrapped);
  };
}
