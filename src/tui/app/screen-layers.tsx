import { Box, Text } from 'ink';
import type { ComponentType, ReactElement } from 'react';
import type { Cursor } from '../../protocol/screen.ts';
import { hasEnded, type SessionInfo } from '../../protocol/sessions.ts';
import type { Drawing, Layer } from '../../terminal/cells/compositor.ts';
import { centred, insideOf, isTooSmall, MIN_TERMINAL, type Rect } from '../../terminal/cells/geometry.ts';
import { drawCard } from '../backlog/card.ts';
import type { ViewCache } from '../ink/view-cache.ts';
import { type ActionWords, hintsFor } from '../input/keymap.ts';
import { type Layout, layOut } from '../layout/screen.ts';
import { StatusBar, statusOf } from '../layout/status-bar.tsx';
import { actionsWhenEnded, ENDED_BANNER_ROWS, EndedBanner, TileEdge } from '../layout/tile.tsx';
import type { Tile } from '../layout/tiling.ts';
import { drawTitle } from '../layout/title.ts';
import { drawSidebar } from '../sidebar/draw.ts';
import { type Hint, KeyHints } from '../widgets/keys.tsx';
import { modalOnTop, sessionWith, type UiState } from './state.ts';

const WELCOME_SIZE = { columns: 40, rows: 6 };
const WELCOME: ActionWords = {
  new: 'an agent in a new worktree',
  shell: 'a shell in the main checkout',
  help: 'all keys',
  detach: 'leave',
};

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
    if (!session || session.queued || inside.rows === 0) return [];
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
    if (sidebar) this.show(drawSidebar(state, sidebar, this.views.withColour));
    for (const tile of tiles) this.addTile(tile);
    if (tiles.length === 0)
      this.add(centred(tileArea, WELCOME_SIZE), Welcome, { prefix, hints: hintsFor(state, WELCOME) });
  }

  private addTile({ id, rect, previewOf }: Tile): void {
    const { state } = this;
    const session = sessionWith(state, id);
    if (!session) return;
    const focused = id === state.focus;
    const inside = insideOf(rect);
    const title = { session, number: state.numbers[id]?.number, marked: state.marked.includes(id), focused };
    const grid = drawTitle({ ...title, isPreview: !!previewOf, columns: rect.columns }, this.views.withColour);
    this.layers.push({ rect: { ...rect, rows: 1 }, grid });
    if (inside.rows === 0) return;
    this.add({ ...inside, x: rect.x, columns: 1 }, TileEdge, { rows: inside.rows, focused });
    if (session.queued) this.layers.push(drawCard(state, session, inside, this.views.withColour));
    else if (!previewOf) this.addOverPane(session, inside);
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
