export {
  type Appearance,
  appearance,
  type CellSize,
  type MouseEvent,
  PANE_METHODS,
  type PaneEvents,
} from '../methods/panes.ts';
