export { PaneScreen } from './grid.ts';
