import type { Frame, PointerMode, Rect, Scene, Tile } from '../../protocol/screen.ts';
import { Compositor, type Layer } from '../../terminal/cells/compositor.ts';
import type { OnChange } from '../../terminal/cells/grid.ts';
import { decodeLayers } from '../../terminal/cells/layer-codec.ts';
import type { Output } from '../../terminal/cells/output.ts';
import { changeModes, type TerminalModes } from '../../terminal/cells/terminal-modes.ts';
import type { Emulator } from '../../terminal/emulator/emulator.ts';
import { Mirror } from '../../terminal/emulator/mirror.ts';

interface Pane extends Tile {
  screen: Mirror;
  /** The first row of the screen that the tile shows. */
  top: number;
  damage: OnChange;
}

/** A preview ends with the last line that has any text. */
function topOf({ previewOf, screen, rect }: Pane): number {
  return previewOf ? Math.max(0, screen.grid.usedRows - rect.rows) : 0;
}

/** Another client may have made the pane larger than our tile. */
function isInside(rect: Rect, point: [number, number, ...number[]]): boolean {
  return point[0] < rect.columns && point[1] < rect.rows;
}

/** Joins the UI's scene and the panes' frames into what the terminal is sent. */
export class Display {
  private panes = new Map<string, Pane>();
  private layers: Layer[] = [];
  private scene?: Scene;
  private compositor?: Compositor;
  /** What the terminal has been told, and whether that may be out of date. */
  private modes?: TerminalModes;
  private areModesDue = true;

  constructor(
    private readonly trueColour: boolean,
    private readonly onPointer: (id: string, mode: PointerMode) => void,
  ) {}

  show(scene: Scene): void {
    if (scene.size) this.compositor = new Compositor(scene.size, this.trueColour);
    this.scene = scene;
    this.areModesDue = true;
    this.layers = decodeLayers(scene.layers, this.layers);
    this.panes = new Map(scene.panes.map((tile) => [tile.id, this.paneIn(tile)]));
    this.stack();
  }

  /** For a pane on this machine. See `Mirror.copy`. */
  copy(id: string, emulator: Emulator, isHasty: boolean): void {
    this.change(id, ({ screen, damage }) => screen.copy(emulator, isHasty, damage));
  }

  /** For a pane on a host. */
  apply(frame: Frame): void {
    this.change(frame.id, ({ screen, damage }) => screen.apply(frame, damage));
  }

  /** Adds what it takes to bring the terminal up to date. */
  paint(output: Output): void {
    const { scene, compositor } = this;
    if (!scene || !compositor) return;
    const owner = scene.cursor;
    const pane = typeof owner === 'string' ? this.panes.get(owner) : undefined;
    if (this.areModesDue) output.text(this.setModes(scene, !!pane?.screen.keypad));
    if (!pane) return void compositor.paint(output, typeof owner === 'string' ? null : owner);
    const { rect } = pane;
    const { cursor, hiddenCursor: hidden } = pane.screen;
    compositor.paint(
      output,
      cursor && isInside(rect, cursor) ? [rect.x + cursor[0], rect.y + cursor[1], cursor[2]] : null,
      hidden && isInside(rect, hidden) ? [rect.x + hidden[0], rect.y + hidden[1]] : undefined,
    );
  }

  /** Nothing is drawn after it. */
  stopMouse(): string {
    const { scene, modes } = this;
    this.scene = undefined;
    return scene ? this.setModes({ ...scene, mouse: false }, !!modes?.keypad) : '';
  }

  private paneIn(tile: Tile): Pane {
    const { id, rect } = tile;
    const damage: OnChange = (y, from, to) =>
      this.compositor?.damage(rect.y + y - pane.top, rect.x + from, rect.x + to);
    const pane = { ...tile, screen: this.panes.get(id)?.screen ?? new Mirror(id), top: 0, damage };
    return pane;
  }

  private change(id: string, how: (pane: Pane) => void): void {
    const pane = this.panes.get(id);
    // A frame may be on its way when its pane is hidden.
    if (!pane) return;
    const { screen } = pane;
    const { grid, pointer, title, keypad } = screen;
    how(pane);
    const isNew = screen.grid !== grid;
    if (isNew || topOf(pane) !== pane.top) this.stack();
    if (isNew || screen.pointer !== pointer) this.onPointer(id, screen.pointer);
    this.areModesDue ||= screen.pointer !== pointer || screen.title !== title || screen.keypad !== keypad;
  }

  private setModes({ mouse, focus, title }: Scene, keypad: boolean): string {
    const before = this.modes;
    const wantsMotion = [...this.panes.values()].some(
      ({ screen, previewOf }) => !previewOf && screen.pointer === 'motion',
    );
    const tracking = wantsMotion ? 'motion' : 'buttons';
    this.modes = { mouse: mouse ? tracking : 'off', keypad, title: this.panes.get(focus ?? '')?.screen.title || title };
    this.areModesDue = false;
    return changeModes(before, this.modes);
  }

  private stack(): void {
    for (const pane of this.panes.values()) pane.top = topOf(pane);
    const panes = [...this.panes.values()].map(({ rect, screen, top }) => ({ rect, grid: screen.grid.from(top) }));
    this.compositor?.setLayers([...panes, ...this.layers]);
  }
}
