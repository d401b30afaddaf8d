import type { MouseEvent } from '../../protocol/panes/methods.ts';
import type { Drawing } from '../../terminal/cells/compositor.ts';
import type { Rect } from '../../terminal/cells/geometry.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import type { Hint } from '../widgets/key-hints.tsx';

/** Lies over one pane, whose program runs on beneath it, and takes that pane's keys and mouse. */
export interface PaneOverlay {
  /** For the status bar, while its pane has the focus. */
  readonly title: string;
  readonly hints: Hint[];
  input(input: Input): void;
  /** In the pane's coordinates. A drag that began in the pane goes on being reported outside it. */
  mouse(event: MouseEvent): void;
  /** Undefined leaves the pane as it is, for an overlay that has nothing to show yet. */
  draw(pane: Rect, withColour: boolean): Drawing | undefined;
  /** Called when it is taken away, or its session goes. */
  dispose(): void;
}
