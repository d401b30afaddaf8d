import type { Frame, Rect, Scene, Tile } from '../../protocol/screen.ts';
import { Compositor, type Layer } from '../../terminal/cells/compositor.ts';
import { PaneScreen } from '../../terminal/cells/grid.ts';
import { decodeLayers } from '../../terminal/cells/layer-codec.ts';
import { changeModes, type TerminalModes } from '../../terminal/cells/terminal-modes.ts';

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

/** Joins the UI's scene and the panes' frames into what the terminal is sent. */
export class Display {
  private panes = new Map<string, Pane>();
  private layers: Layer[] = [];
  private scene?: Scene;
  private compositor?: Compositor;
  private modes?: TerminalModes;

  constructor(private readonly trueColour: boolean) {}

  show(scene: Scene): void {
    if (scene.size) this.compositor = new Compositor(scene.size, this.trueColour);
    this.scene = scene;
    this.layers = decodeLayers(scene.layers, this.layers);
    const screenOf = ({ id }: Tile): PaneScreen => this.panes.get(id)?.screen ?? new PaneScreen();
    this.panes = new Map(scene.panes.map((tile) => [tile.id, { ...tile, screen: screenOf(tile), top: 0 }]));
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
    const { scene, compositor } = this;
    if (!scene || !compositor) return '';
    const { cursor } = scene;
    if (typeof cursor !== 'string') return this.setModes(scene, false) + compositor.paint(cursor);
    const pane = this.panes.get(cursor);
    if (!pane) return this.setModes(scene, false) + compositor.paint(null);
    const { rect, screen } = pane;
    const drawing = compositor.paint(onScreen(rect, screen.cursor) ?? null, onScreen(rect, screen.hiddenCursor));
    return this.setModes(scene, screen.keypad) + drawing;
  }

  /** Nothing is drawn after it. */
  stopMouse(): string {
    const { scene, modes } = this;
    this.scene = undefined;
    return scene ? this.setModes({ ...scene, mouse: false }, !!modes?.keypad) : '';
  }

  private setModes({ mouse, focus, title }: Scene, keypad: boolean): string {
    const before = this.modes;
    const tracking = this.wantsMotion ? 'motion' : 'buttons';
    this.modes = { mouse: mouse ? tracking : 'off', keypad, title: this.panes.get(focus ?? '')?.screen.title || title };
    return changeModes(before, this.modes);
  }

  private get wantsMotion(): boolean {
    for (const { screen, previewOf } of this.panes.values()) if (!previewOf && screen.pointer === 'motion') return true;
    return false;
  }

  private stack(): void {
    for (const pane of this.panes.values()) pane.top = topOf(pane);
    const panes = [...this.panes.values()].map(({ rect, screen, top }) => ({ rect, grid: screen.grid.from(top) }));
    this.compositor?.setLayers([...panes, ...this.layers]);
  }
}
