export type { HistoryOutline, HistoryPage, Position } from '../methods/panes.ts';
