import type { ComponentType } from 'react';
import type { ActionName } from '../../config/keys.ts';
import { hasEnded, type SessionInfo } from '../../protocol/model.ts';
import type { Cursor } from '../../protocol/screen.ts';
import type { Drawing, Layer } from '../draw/compositor.ts';
import type { Regions } from '../draw/view-cache.ts';
import { TooSmall, Welcome } from '../layout/empty-screens.tsx';
import { centred, insideOf, isTooSmall, type Rect } from '../layout/geometry.ts';
import { type Layout, layOut } from '../layout/screen.ts';
import { StatusBar } from '../layout/status-bar.tsx';
import { hintsFor, statusOf } from '../layout/status-bar-content.ts';
import { OFFER_ROWS, Offer, offersFor, TileEdge, TileTitle, titleOf } from '../layout/tile.tsx';
import type { Tile } from '../layout/tiling.ts';
import { drawSidebar } from '../sidebar/draw.ts';
import { modalOnTop, sessionWith, type UiState } from './state.ts';

const WELCOME_SIZE = { columns: 40, rows: 6 };
const WELCOME: [ActionName, string][] = [
  ['new', 'an agent in a new worktree'],
  ['shell', 'a shell in this checkout'],
  ['help', 'all keys'],
  ['detach', 'leave'],
];

/** The pane of a session that has ended shrinks rather than being covered: its last lines say what went wrong. */
function hasOffer({ state }: SessionInfo, inside: Rect): boolean {
  return hasEnded(state) && inside.rows > OFFER_ROWS;
}

/** Where the panes go, which takes no drawing to tell. */
export function panesIn(state: UiState): Tile[] {
  if (isTooSmall(state.size) || modalOnTop(state)?.kind === 'page') return [];
  return layOut(state).tiles.flatMap(({ id, rect, glimpseOf }) => {
    const session = sessionWith(state, id);
    const inside = insideOf(rect);
    if (!session || inside.rows === 0) return [];
    const offerRows = !glimpseOf && hasOffer(session, inside) ? OFFER_ROWS : 0;
    return [{ id, rect: { ...inside, rows: inside.rows - offerRows }, glimpseOf }];
  });
}

/** All that is on the screen for one state but the panes, as Ink draws it. */
export class Scene {
  readonly layers: Layer[] = [];
  /** Whose cursor the terminal shows: a pane's, by id, or a dialog's. */
  cursor: string | Cursor | null = null;

  constructor(
    private readonly state: UiState,
    private readonly regions: Regions,
  ) {
    if (isTooSmall(state.size)) {
      this.add({ x: 0, y: 0, ...state.size }, TooSmall, {});
      return;
    }
    const layout = layOut(state);
    const dialog = modalOnTop(state);
    if (dialog?.kind === 'page') this.show(dialog.draw(regions.withColour));
    else this.addSessions(layout);
    this.addStatusBar(layout);
    if (dialog && dialog.kind !== 'page') this.show(dialog.draw(regions.withColour));
  }

  private show({ layers, cursor }: Drawing): void {
    this.layers.push(...layers);
    this.cursor = cursor;
  }

  private add<Props extends object>(rect: Rect, view: ComponentType<Props>, props: Props): void {
    this.layers.push({ rect, grid: this.regions.draw(view, props, rect.columns) });
  }

  private addSessions({ sidebar, tiles, stage }: Layout): void {
    const { state } = this;
    if (sidebar) this.show(drawSidebar(state, sidebar, this.regions));
    for (const tile of tiles) this.addTile(tile);
    if (tiles.length > 0) return;
    this.add(centred(stage, WELCOME_SIZE), Welcome, {
      prefix: state.prefixKeys[0] ?? '',
      hints: hintsFor(state, WELCOME),
    });
  }

  private addTile({ id, rect, glimpseOf }: Tile): void {
    const { sessions, focus, marked } = this.state;
    const index = sessions.findIndex((each) => each.id === id);
    const session = sessions[index];
    if (!session) return;
    const focused = id === focus;
    const inside = insideOf(rect);
    const title = { ...titleOf(session, glimpseOf !== undefined), marked: marked.includes(id) };
    this.add({ ...rect, rows: 1 }, TileTitle, { number: index + 1, ...title, focused, columns: rect.columns });
    if (inside.rows === 0) return;
    this.add({ ...inside, x: rect.x, columns: 1 }, TileEdge, { rows: inside.rows, focused });
    if (!glimpseOf) this.addOverPane(session, inside);
  }

  private addOverPane(session: SessionInfo, rect: Rect): void {
    const { state } = this;
    const { id } = session;
    const isOver = hasOffer(session, rect);
    const covering = state.covers[id]?.draw(rect, this.regions.withColour);
    if (covering) {
      this.layers.push(...covering.layers);
    } else if (isOver) {
      const hints = hintsFor(state, offersFor(session));
      const offer = { session, hints, pending: state.pending.includes(id), columns: rect.columns };
      this.add({ ...rect, y: rect.y + rect.rows - OFFER_ROWS, rows: OFFER_ROWS }, Offer, offer);
    }
    const hasKeyboard = id === state.focus && !state.inSidebar && !state.isFiltering;
    if (hasKeyboard && (covering || !isOver)) this.cursor = covering ? covering.cursor : id;
  }

  private addStatusBar(layout: Layout): void {
    const { statusBar } = layout;
    const grid = this.regions.draw(StatusBar, statusOf(this.state, layout), statusBar.columns);
    this.layers.push({ rect: { ...statusBar, y: statusBar.y + 1 - grid.rows, rows: grid.rows }, grid });
  }
}
