import { Box, measureElement } from 'ink';
import { render } from 'ink-testing-library';
import { createRef } from 'react';
import { Grid } from '../../src/terminal/cells/grid.ts';
import { type CreateInkRoot, putAnsi } from '../../src/tui/ink/ink-root.ts';

/** Mounts a page or a dialog with ink-testing-library, whose terminal is 100 columns wide. */
export const createTestingRoot: CreateInkRoot = () => {
  const box = createRef();
  const { rerender, lastFrame, unmount, cleanup } = render(<Box />);
  return {
    render: (tree) =>
      rerender(
        <Box ref={box} alignSelf="flex-start">
          {tree}
        </Box>,
      ),
    draw(withColour) {
      const lines = lastFrame().split('\n');
      const grid = new Grid(measureElement(box.current).width, lines.length);
      for (const [y, line] of lines.entries()) putAnsi(grid, 0, y, line, withColour);
      return grid;
    },
    unmount() {
      unmount();
      cleanup();
    },
  };
};
