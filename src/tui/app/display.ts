import type { Params } from '../../protocol/api.ts';
import type { Frame } from '../../protocol/panes/screen.ts';
import { Compositor } from '../../terminal/cells/compositor.ts';
import type { Rect } from '../../terminal/cells/geometry.ts';
import { PaneScreen } from '../../terminal/cells/pane-screen.ts';
import { ViewCache } from '../ink/view-cache.ts';
import { panesIn, ScreenLayers } from './screen-layers.ts';
import type { UiState } from './state.ts';

export interface Colours {
  trueColour: boolean;
  /** For our own text. A pane's colours are its program's business. */
  inChrome: boolean;
}

interface Pane {
  rect: Rect;
  screen: PaneScreen;
  isPreview: boolean;
  /** The first row of the screen that the tile shows. */
  top: number;
}

/** A preview ends with the last line that has any text. */
function topOf({ isPreview, screen, rect }: Pane): number {
  return isPreview ? Math.max(0, screen.grid.usedRows - rect.rows) : 0;
}

function onScreen<Point extends [number, number, ...number[]]>(
  point: Point | null | undefined,
  rect: Rect,
): Point | undefined {
  if (!point) return undefined;
  const [x, y, ...rest] = point;
  // Another client may have made the pane larger than our tile.
  return x < rect.columns && y < rect.rows ? ([rect.x + x, rect.y + y, ...rest] as Point) : undefined;
}

/** Joins the rest of the screen and the panes' frames into what the terminal is sent. Frames never pass through Ink. */
export class Display {
  private readonly views: ViewCache;
  private panes = new Map<string, Pane>();
  private screenLayers?: ScreenLayers;
  private size?: UiState['size'];
  private compositor?: Compositor;

  constructor(private readonly colours: Colours) {
    this.views = new ViewCache(colours.inChrome);
  }

  /** `want` is given the panes that the server should now send. It comes first, so that the server works while Ink does. */
  show(state: UiState, want: (panes: Params<'view'>['panes']) => void): void {
    const tiles = panesIn(state);
    want(
      tiles.map(({ id, rect, previewOf }) => {
        const { columns, rows } = previewOf ?? rect;
        return { id, columns, rows };
      }),
    );
    // By identity: even a resize that ends at the old size may have scrambled the terminal.
    if (state.size !== this.size) this.compositor = new Compositor(state.size, this.colours.trueColour);
    this.size = state.size;
    this.screenLayers = new ScreenLayers(state, this.views);
    const entries = tiles.map(({ id, rect, previewOf }): [string, Pane] => {
      const screen = this.panes.get(id)?.screen ?? new PaneScreen();
      return [id, { rect, screen, isPreview: previewOf !== undefined, top: 0 }];
    });
    this.panes = new Map(entries);
    this.stack();
  }

  apply(frame: Frame): void {
    const pane = this.panes.get(frame.id);
    // It was on its way when the pane was hidden.
    if (!pane) return;
    const { rect, top } = pane;
    pane.screen.apply(frame, (y, from, to) => this.compositor?.damage(rect.y + y - top, rect.x + from, rect.x + to));
    if (frame.size || topOf(pane) !== top) this.stack();
  }

  /** What to write to the terminal; empty when it is up to date. */
  paint(): string {
    const owner = this.screenLayers?.cursor ?? null;
    if (typeof owner !== 'string') return this.compositor?.paint(owner) ?? '';
    const pane = this.panes.get(owner);
    const cursor = pane && onScreen(pane.screen.cursor, pane.rect);
    return this.compositor?.paint(cursor ?? null, pane && onScreen(pane.screen.hiddenCursor, pane.rect)) ?? '';
  }

  titleOf(id: string | null): string | undefined {
    return this.panes.get(id ?? '')?.screen.title;
  }

  get wantsMotion(): boolean {
    for (const { screen, isPreview } of this.panes.values()) if (!isPreview && screen.pointer === 'motion') return true;
    return false;
  }

  /** The keys go to a pane whose program tells the keypad apart. */
  get wantsKeypad(): boolean {
    const owner = this.screenLayers?.cursor;
    return typeof owner === 'string' && !!this.panes.get(owner)?.screen.keypad;
  }

  private stack(): void {
    for (const pane of this.panes.values()) pane.top = topOf(pane);
    const panes = [...this.panes.values()].map(({ rect, screen, top }) => ({ rect, grid: screen.grid.from(top) }));
    this.compositor?.setLayers([...panes, ...(this.screenLayers?.layers ?? [])]);
  }
}
