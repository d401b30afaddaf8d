import type { Frame } from '../../protocol/screen.ts';
import { Compositor } from '../../terminal/cells/compositor.ts';
import type { Rect } from '../../terminal/cells/geometry.ts';
import { PaneScreen } from '../../terminal/cells/grid.ts';
import { ViewCache } from '../ink/view-cache.ts';
import type { Tile } from '../layout/tiling.ts';
import { ScreenLayers } from './screen-layers.tsx';
import type { UiState } from './state.ts';

const TRUE_COLOUR_TERMS = /kitty|ghostty|alacritty|wezterm|^foot|-direct$/;

interface Pane extends Tile {
  screen: PaneScreen;
  /** The first row of the screen that the tile shows. */
  top: number;
}

/** A preview ends with the last line that has any text. */
function topOf({ previewOf, screen, rect }: Pane): number {
  return previewOf ? Math.max(0, screen.grid.usedRows - rect.rows) : 0;
}

function onScreen<Point extends [number, number, ...number[]]>(rect: Rect, point?: Point | null): Point | undefined {
  if (!point) return undefined;
  const [x, y, ...rest] = point;
  // Another client may have made the pane larger than our tile.
  return x < rect.columns && y < rect.rows ? ([rect.x + x, rect.y + y, ...rest] as Point) : undefined;
}

/** Joins the rest of the screen and the panes' frames into what the terminal is sent. Frames never pass through Ink. */
export class Display {
  private readonly views: ViewCache;
  private readonly trueColour: boolean;
  private panes = new Map<string, Pane>();
  private screenLayers?: ScreenLayers;
  private size?: UiState['size'];
  private compositor?: Compositor;

  constructor(env: NodeJS.ProcessEnv) {
    // NO_COLOR is for our own text. A pane's colours are its program's business.
    this.views = new ViewCache(!env.NO_COLOR);
    // ssh passes TERM on, but not COLORTERM.
    this.trueColour = /^(truecolor|24bit)$/.test(env.COLORTERM ?? '') || TRUE_COLOUR_TERMS.test(env.TERM ?? '');
  }

  show(state: UiState, tiles: Tile[]): void {
    // By identity: even a resize that ends at the old size may have scrambled the terminal.
    if (state.size !== this.size) this.compositor = new Compositor(state.size, this.trueColour);
    this.size = state.size;
    this.screenLayers = new ScreenLayers(state, this.views);
    const screenOf = ({ id }: Tile): PaneScreen => this.panes.get(id)?.screen ?? new PaneScreen();
    this.panes = new Map(tiles.map((tile) => [tile.id, { ...tile, screen: screenOf(tile), top: 0 }]));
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
    const cursor = pane && onScreen(pane.rect, pane.screen.cursor);
    return this.compositor?.paint(cursor ?? null, pane && onScreen(pane.rect, pane.screen.hiddenCursor)) ?? '';
  }

  titleOf(id: string | null): string | undefined {
    return this.panes.get(id ?? '')?.screen.title;
  }

  get wantsMotion(): boolean {
    for (const { screen, previewOf } of this.panes.values()) if (!previewOf && screen.pointer === 'motion') return true;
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
