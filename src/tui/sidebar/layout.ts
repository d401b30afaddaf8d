import { clamp, difference, memoize } from 'es-toolkit';
import type { Size } from '../../protocol/api.ts';
import { namedBy } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { DIM } from '../../terminal/cells/spans.ts';
import type { UiState } from '../app/state.ts';
import { type Folded, foldBacklogs, queuedLine } from '../backlog/rows.ts';
import { keyHintIn } from '../input/keymap.ts';
import { ownerOf } from '../layout/screen.ts';
import { BLANK, type Line } from './line.ts';
import { hasFilter, listedSessions } from './list.ts';
import { adoptableLines, headingOf, overflowLine, totalLines, unreachedLines } from './notices.ts';
import { linesOf, type Row, type RowForm, splitLine } from './session-row.ts';

/** One for the focus bar, and one before the tiles. */
const MARGIN_COLUMNS = 2;
export const FILTER_Y = 1;

/** How many tasks of a backlog show before the sessions' rows may take more room: from outside it, and with the focus in it. */
const LEAST_TASKS = { outside: 2, inside: 8 };

interface Form extends RowForm {
  /** A blank line stands between sessions. */
  isSpaced?: boolean;
}

const TIGHTEST: Form = { askLines: 1, isTight: true };
/** The first that fits is used. */
const FORMS: Form[] = [
  { askLines: 3, isSpaced: true },
  { askLines: 2, isSpaced: true },
  { askLines: 2 },
  { askLines: 1 },
  TIGHTEST,
];

export interface SidebarLine extends Line {
  /** The id of the session that it is about. */
  session?: string;
}

export interface SidebarLayout {
  /** From the top of the sidebar to its foot. */
  lines: SidebarLine[];
  /** How many sessions are scrolled out. */
  above: number;
  below: number;
}

function depthOf(session: SessionInfo, all: SessionInfo[]): number {
  const above = session.parent && namedBy(session, session.parent, all);
  return above ? 1 + depthOf(above, all) : 0;
}

/** The listed sessions in one form, under the headings of their projects. Only what is asked for is worded. */
class Listing {
  private readonly isGrouped: boolean;
  private readonly listed: SessionInfo[];

  constructor(
    private readonly state: UiState,
    private readonly folded: Folded,
    private readonly form: Form,
    private readonly shared: Pick<Row, 'columns' | 'now'>,
  ) {
    this.listed = folded.sessions;
    this.isGrouped = state.sessions.some(({ project }) => project);
  }

  /** As many whole sessions from `top` on as fit, and the index after the last of them. */
  from(top: number, rows: number): { lines: SidebarLine[]; end: number } {
    const lines = this.head(top);
    let end = top;
    for (const session of this.listed.slice(top)) {
      const more = [...(end > top ? this.between(session, this.listed[end - 1]) : []), ...this.rowOf(session)];
      if (end > top && lines.length + more.length > rows) break;
      lines.push(...more);
      end++;
    }
    return { lines, end };
  }

  /** The first session that can be at the top while the one at `index` is still in sight. */
  topFor(index: number, rows: number): number {
    let top = Math.max(0, index);
    while (top > 0 && this.from(top - 1, rows).end > index) top--;
    return top;
  }

  /** The first line always names the project of the sessions beneath it, and the second is for the filter. */
  private head(top: number): SidebarLine[] {
    const { state } = this;
    const first = this.listed[top];
    const forFilter = hasFilter(state) || !this.isGrouped ? [BLANK] : [];
    const isOwnEmpty = top === 0 && first?.project && state.project.name && !hasFilter(state);
    if (!isOwnEmpty) return [this.heading(first), ...forFilter];
    return [this.heading(), { left: [['   No sessions', DIM]] }, ...this.between(first)];
  }

  private heading(session?: SessionInfo): Line {
    const { project, projects } = this.state;
    const other = session?.project && projects?.find(({ root }) => root === session.project);
    const named = other || (session?.projectName ? { name: session.projectName } : project);
    return headingOf({ ...named, name: named.name || 'All projects' }, this.shared.columns, this.isGrouped);
  }

  private between(session: SessionInfo, before?: SessionInfo): Line[] {
    const isJoined = session.queued ? !this.folded.headings.has(session) : this.isNested(session);
    const gap = this.form.isSpaced && !isJoined ? [BLANK] : [];
    return session.project === before?.project ? gap : [...gap, this.heading(session)];
  }

  /** A split whose owner is filtered out has a row of its own. */
  private isNested(session: SessionInfo): boolean {
    return ownerOf(this.listed, session) !== session;
  }

  private readonly rowOf = memoize((session: SessionInfo): SidebarLine[] => {
    const { state } = this;
    const { id } = session;
    const owner = ownerOf(this.listed, session);
    const splits = this.listed.filter((other) => other !== session && ownerOf(this.listed, other) === session);
    const row: Row = {
      ...this.shared,
      session,
      cleanUpKey: keyHintIn(state, 'cleanUp'),
      number: state.numbers[id]?.number,
      ports: difference(
        session.listening,
        splits.flatMap(({ listening }) => listening),
      ),
      focused: id === state.focus,
      selected: state.inSidebar,
      depth: depthOf(owner, state.sessions),
      pending: state.pending.includes(id),
      marked: state.marked.includes(id),
      hidden: state.hidden.includes(id),
    };
    const heading = this.folded.headings.get(session);
    if (session.queued) return [...(heading ? [heading] : []), { ...queuedLine(row), session: id }];
    return (owner !== session ? [splitLine(row)] : linesOf(row, this.form)).map((line) => ({ ...line, session: id }));
  });
}

/** Keeps the focus in the middle, unless the mouse has left the list elsewhere. */
function scrolled(state: UiState, listed: SessionInfo[], listing: Listing, rows: number): SidebarLayout {
  const { focus, sidebarScroll: scroll } = state;
  const index = listed.findIndex(({ id }) => id === focus);
  const wanted = scroll?.focus === focus ? scroll.top : listing.topFor(index, Math.ceil(rows / 2) + 2);
  const above = clamp(wanted, 0, listing.topFor(listed.length - 1, rows));
  const { lines, end } = listing.from(above, rows);
  const overflow = overflowLine(listed.slice(0, above), listed.slice(end));
  return { lines: [...filled(lines, rows), overflow], above, below: listed.length - end };
}

function filled(lines: SidebarLine[], rows: number): SidebarLine[] {
  return Array.from({ length: rows }, (_, y) => lines[y] ?? BLANK);
}

/** Rows shrink, then scroll. */
export function layOutSidebar(state: UiState, size: Size, now = Date.now()): SidebarLayout {
  const columns = size.columns - MARGIN_COLUMNS;
  const all = listedSessions(state);
  const least = LEAST_TASKS[all.some(({ id, queued }) => queued && id === state.focus) ? 'inside' : 'outside'];
  const folded = foldBacklogs(all, least, state.focus);
  const listed = folded.sessions;
  const totals = totalLines(state.sessions, columns, now);
  const unreached = unreachedLines(state, columns).slice(0, Math.floor(size.rows / 3));
  const room = size.rows - unreached.length;
  const listingIn = (form: Form, shown = folded): Listing => new Listing(state, shown, form, { columns, now });
  for (const form of FORMS) {
    const rows = room - totals.brief.length;
    const fitting = listingIn(form).from(0, rows);
    if (fitting.end < listed.length) continue;
    // Queued tasks get the lines that are left over.
    const count = least + Math.floor((rows - fitting.lines.length) / folded.headings.size);
    const { lines } =
      listed.length < all.length ? listingIn(form, foldBacklogs(all, count, state.focus)).from(0, rows) : fitting;
    const total = lines.length + totals.full.length < room ? totals.full : totals.brief;
    // It never takes a line from a session.
    const foot = lines.length + total.length + 1 < room ? [...adoptableLines(state, columns), ...total] : total;
    return { lines: [...filled(lines, room - foot.length), ...unreached, ...foot], above: 0, below: 0 };
  }
  const { lines, ...out } = scrolled(state, listed, listingIn(TIGHTEST), room - totals.brief.length - 1);
  return { lines: [...lines, ...unreached, ...totals.brief], ...out };
}
