import { Box, Text } from 'ink';
import type { ComponentType, ReactElement } from 'react';
import type { Cursor, Frame } from '../../protocol/screen.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { hasEnded } from '../../protocol/sessions.ts';
import { Compositor, type Drawing, type Layer } from '../../terminal/cells/compositor.ts';
import { centred, insideOf, isTooSmall, MIN_TERMINAL, type Rect } from '../../terminal/cells/geometry.ts';
import { PaneScreen } from '../../terminal/cells/grid.ts';
import { ViewCache } from '../ink/view-cache.ts';
import { type ActionWords, hintsFor } from '../input/keymap.ts';
import { type Layout, layOut } from '../layout/screen.ts';
import { StatusBar, statusOf } from '../layout/status-bar.tsx';
import { actionsWhenEnded, ENDED_BANNER_ROWS, EndedBanner, TileEdge, TileTitle, titleOf } from '../layout/tile.tsx';
import type { Tile } from '../layout/tiling.ts';
import { drawSidebar } from '../sidebar/draw.tsx';
import type { Hint } from '../widgets/keys.tsx';
import { KeyHints } from '../widgets/keys.tsx';
import { modalOnTop, sessionWith, type UiState } from './state.ts';

const TRUE_COLOUR_TERMS = /kitty|ghostty|alacritty|wezterm|^foot|-direct$/;
const WELCOME_SIZE = { columns: 40, rows: 6 };
const WELCOME: ActionWords = {
  new: 'an agent in a new worktree',
  shell: 'a shell in this checkout',
  help: 'all keys',
  detach: 'leave',
};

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

/** The pane of a session that has ended shrinks rather than being covered: its last lines say what went wrong. */
function hasEndedBanner({ state }: SessionInfo, inside: Rect): boolean {
  return hasEnded(state) && inside.rows > ENDED_BANNER_ROWS;
}

/** Where the panes go, which takes no drawing to tell. */
export function panesIn(state: UiState): Tile[] {
  if (isTooSmall(state.size) || modalOnTop(state)?.kind === 'page') return [];
  return layOut(state).tiles.flatMap(({ id, rect, previewOf }) => {
    const session = sessionWith(state, id);
    const inside = insideOf(rect);
    if (!session || inside.rows === 0) return [];
    const bannerRows = !previewOf && hasEndedBanner(session, inside) ? ENDED_BANNER_ROWS : 0;
    return [{ id, rect: { ...inside, rows: inside.rows - bannerRows }, previewOf }];
  });
}

/** All that is on the screen for one state but the panes, as Ink draws it. */
export class ScreenLayers {
  readonly layers: Layer[] = [];
  /** Whose cursor the terminal shows: a pane's, by id, or a dialog's. */
  cursor: string | Cursor | null = null;

  constructor(
    private readonly state: UiState,
    private readonly views: ViewCache,
  ) {
    if (isTooSmall(state.size)) {
      this.add({ x: 0, y: 0, ...state.size }, TooSmall, {});
      return;
    }
    const layout = layOut(state);
    const dialog = modalOnTop(state);
    if (dialog?.kind === 'page') this.show(dialog.draw(views.withColour));
    else this.addSessions(layout);
    const { statusBar } = layout;
    const grid = views.draw(StatusBar, statusOf(state, layout), statusBar.columns);
    this.layers.push({ rect: { ...statusBar, y: statusBar.y + 1 - grid.rows, rows: grid.rows }, grid });
    if (dialog && dialog.kind !== 'page') this.show(dialog.draw(views.withColour));
  }

  private show({ layers, cursor }: Drawing): void {
    this.layers.push(...layers);
    this.cursor = cursor;
  }

  private add<Props extends object>(rect: Rect, view: ComponentType<Props>, props: Props): void {
    this.layers.push({ rect, grid: this.views.draw(view, props, rect.columns) });
  }

  private addSessions({ sidebar, tiles, tileArea }: Layout): void {
    const { state } = this;
    const [prefix = ''] = state.prefixKeys;
    if (sidebar) this.show(drawSidebar(state, sidebar, this.views));
    for (const tile of tiles) this.addTile(tile);
    if (tiles.length === 0)
      this.add(centred(tileArea, WELCOME_SIZE), Welcome, { prefix, hints: hintsFor(state, WELCOME) });
  }

  private addTile({ id, rect, previewOf }: Tile): void {
    const { sessions, focus, marked } = this.state;
    const index = sessions.findIndex((each) => each.id === id);
    const session = sessions[index];
    if (!session) return;
    const focused = id === focus;
    const inside = insideOf(rect);
    const title = { ...titleOf(session, previewOf !== undefined), marked: marked.includes(id) };
    this.add({ ...rect, rows: 1 }, TileTitle, { number: index + 1, ...title, focused, columns: rect.columns });
    if (inside.rows === 0) return;
    this.add({ ...inside, x: rect.x, columns: 1 }, TileEdge, { rows: inside.rows, focused });
    if (!previewOf) this.addOverPane(session, inside);
  }

  private addOverPane(session: SessionInfo, rect: Rect): void {
    const { state } = this;
    const { id } = session;
    const isOver = hasEndedBanner(session, rect);
    const overlaid = state.overlays[id]?.draw(rect, this.views.withColour);
    if (overlaid) {
      this.layers.push(...overlaid.layers);
    } else if (isOver) {
      const hints = hintsFor(state, actionsWhenEnded(session));
      const banner = { session, hints, pending: state.pending.includes(id), columns: rect.columns };
      this.add({ ...rect, y: rect.y + rect.rows - ENDED_BANNER_ROWS, rows: ENDED_BANNER_ROWS }, EndedBanner, banner);
    }
    const hasKeyboard = id === state.focus && !state.inSidebar && !state.isFiltering;
    if (hasKeyboard && (overlaid || !isOver)) this.cursor = overlaid ? overlaid.cursor : id;
  }
}

function Welcome({ prefix, hints }: { prefix: string; hints: Hint[] }): ReactElement {
  return (
    <Box flexDirection="column">
      <Text bold>No sessions yet.</Text>
      <Text> </Text>
      {hints.map(([key, meaning]) => (
        <KeyHints key={key} hints={[[`${prefix} ${key}`, ` ${meaning}`]]} />
      ))}
    </Box>
  );
}

function TooSmall(): ReactElement {
  const { columns, rows } = MIN_TERMINAL;
  return <Text>{`Too small. Spinney needs ${columns}x${rows}. Your sessions are still running.`}</Text>;
}
