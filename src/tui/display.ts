import type { Params } from '../protocol/api.ts';
import type { Cursor, Frame } from '../protocol/screen.ts';
import { Compositor } from './draw/compositor.ts';
import { Grid } from './draw/grid.ts';
import { Regions } from './draw/regions.ts';
import type { Rect } from './layout.ts';
import { Scene } from './scene.ts';
import type { UiState } from './state.ts';

export interface Colours {
  trueColour: boolean;
  /** For our own text. A pane's colours are its program's business. */
  inChrome: boolean;
}

interface Pane {
  rect: Rect;
  grid: Grid;
  cursor: Cursor | null;
}

/** Joins the scene and the panes' frames into what the terminal is sent. Frames never pass through Ink. */
export class Display {
  private readonly regions: Regions;
  private panes = new Map<string, Pane>();
  private scene?: Scene;
  private size?: UiState['size'];
  private compositor?: Compositor;

  constructor(private readonly colours: Colours) {
    this.regions = new Regions(colours.inChrome);
  }

  /** Returns the panes that the server should now send, with their sizes. */
  show(state: UiState): Params<'view'>['panes'] {
    // By identity: even a resize that ends at the old size may have scrambled the terminal.
    if (state.size !== this.size) this.compositor = new Compositor(state.size, this.colours.trueColour);
    this.size = state.size;
    this.scene = new Scene(state, this.regions);
    const entries = this.scene.panes.map(({ id, rect }): [string, Pane] => [
      id,
      { grid: new Grid(0, 0), cursor: null, ...this.panes.get(id), rect },
    ]);
    this.panes = new Map(entries);
    this.stack();
    return this.scene.panes.map(({ id, rect: { columns, rows } }) => ({ id, columns, rows }));
  }

  apply({ id, size, spans, cursor }: Frame): void {
    const pane = this.panes.get(id);
    // It was on its way when the pane was hidden.
    if (!pane) return;
    if (size) {
      pane.grid = new Grid(...size);
      this.stack();
    }
    for (const [y, start, runs] of spans) {
      let x = start;
      for (const run of runs) x = pane.grid.put(x, y, run);
      this.compositor?.damage(pane.rect.y + y);
    }
    pane.cursor = cursor;
  }

  /** What to write to the terminal; empty when it is up to date. */
  paint(): string {
    return this.compositor?.paint(this.cursor()) ?? '';
  }

  private stack(): void {
    this.compositor?.setLayers([...this.panes.values(), ...(this.scene?.layers ?? [])]);
  }

  private cursor(): Cursor | null {
    const owner = this.scene?.cursor ?? null;
    if (typeof owner !== 'string') return owner;
    const pane = this.panes.get(owner);
    if (!pane?.cursor) return null;
    const [x, y, shape] = pane.cursor;
    // Another client may have made the pane larger than our tile.
    return x < pane.rect.columns && y < pane.rect.rows ? [pane.rect.x + x, pane.rect.y + y, shape] : null;
  }
}
