import { Box, measureElement } from 'ink';
import { render } from 'ink-testing-library';
import { createRef } from 'react';
import { gridOfAnsi } from '../../src/tui/draw/ansi.ts';
import type { CreateInkRoot } from '../../src/tui/draw/ink-root.ts';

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
    draw: (withColour) => gridOfAnsi(lastFrame(), measureElement(box.current).width, withColour),
    unmount() {
      unmount();
      cleanup();
    },
  };
};
