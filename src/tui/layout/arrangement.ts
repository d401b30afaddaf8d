import type { Splits } from './split.ts';
import type { StyleName } from './stage.ts';

/** How the user has laid the screen out, by session id. */
export interface Arrangement {
  focus: string | null;
  previousFocus: string | null;
  style: StyleName;
  zoomed: boolean;
  withSidebar: boolean;
  /** Null until the user has moved its border. */
  sidebarColumns: number | null;
  /** Of the tiles, once two have been swapped. Sessions that it lacks come after. */
  order: string[];
  hidden: string[];
  splits: Splits;
}
