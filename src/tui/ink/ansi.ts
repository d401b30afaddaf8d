import chalk from 'chalk';
import type { Grid } from '../../terminal/cells/grid.ts';
import { isOneColumnEach } from '../../terminal/cells/one-column.ts';
import { applyCode, PLAIN } from '../../terminal/cells/sgr.ts';
import { graphemes, widthOf } from '../../terminal/cells/text.ts';

// Ink draws to memory, so what it would guess from our stdout, or from CI being set, does not apply. Sixteen
// colours are the ones that follow the user's theme.
chalk.level = 1;

/** Puts a line that Ink has styled into a grid. */
export function putAnsi(grid: Grid, left: number, y: number, line: string, withColour: boolean): void {
  const style = { ...PLAIN };
  let x = left;
  line.split(/\x1b\[([\d;]*)m/).forEach((part, index) => {
    if (index % 2 === 1) {
      for (const code of part.split(';')) applyCode(style, Number(code));
      return;
    }
    const [foreground, background] = withColour ? [style.foreground, style.background] : [0, 0];
    if (isOneColumnEach(part)) {
      x = grid.put(x, y, [part, foreground, background, style.attributes]);
      return;
    }
    for (const glyph of graphemes(part)) {
      const width = Math.min(2, widthOf(glyph));
      if (width > 0) x = grid.put(x, y, [glyph, foreground, background, style.attributes, width]);
    }
  });
}
