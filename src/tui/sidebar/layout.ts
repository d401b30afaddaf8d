import { sumBy } from 'es-toolkit';
import type { HostStatus } from '../../protocol/hosts/methods.ts';
import type { SessionInfo } from '../../protocol/sessions/model.ts';
import type { UiState } from '../app/state.ts';
import { listedSessions } from './filter.ts';

/** The first line names the project, and the second is for the filter. */
const HEADER_ROWS = 2;
const MAX_HOST_ROWS = 3;

/** A row's lines: `height` of them, and one more for a task. */
export interface RowForm {
  height: 2 | 3;
  withTask: boolean;
}

const SMALLEST: RowForm = { height: 2, withTask: false };
const ROOMY: RowForm = { height: 3, withTask: true };
const FORMS: RowForm[] = [ROOMY, { height: 2, withTask: true }, SMALLEST];

export interface SidebarLayout {
  form: RowForm;
  rows: { session: SessionInfo; y: number; lines: number }[];
  /** How many are scrolled out. */
  above: number;
  below: number;
  /** Those that are not online, for the last lines. */
  hosts: HostStatus[];
}

/** Rows shrink, then scroll. */
export function layOutSidebar(
  state: Pick<UiState, 'sessions' | 'filter' | 'focus' | 'hosts' | 'sidebarScroll'>,
  height: number,
): SidebarLayout {
  const listed = listedSessions(state);
  const hosts = (state.hosts ?? []).filter((host) => host.state !== 'online').slice(0, MAX_HOST_ROWS);
  const room = height - HEADER_ROWS - hosts.length;
  const linesOf = ({ task }: SessionInfo, form: RowForm): number => form.height + (form.withTask && task ? 1 : 0);
  const rowsFor = (form: RowForm): number => sumBy(listed, (session) => linesOf(session, form));
  const fitting = FORMS.find((form) => rowsFor(form) <= room);
  const form = fitting ?? SMALLEST;
  // One line counts those that are scrolled out.
  const count = fitting ? listed.length : Math.floor((room - 1) / form.height);
  const middle = listed.findIndex(({ id }) => id === state.focus) - Math.floor(count / 2);
  const scroll = state.sidebarScroll;
  const above = Math.min(listed.length - count, Math.max(0, scroll?.focus === state.focus ? scroll.top : middle));
  // Rows of four lines read as one block, unless they are set apart.
  const gap = form === ROOMY && listed.some(({ task }) => task) && rowsFor(form) + listed.length <= room ? 1 : 0;
  let y = HEADER_ROWS;
  const rows = listed.slice(above, above + count).map((session) => {
    const row = { session, y, lines: linesOf(session, form) };
    y += row.lines + gap;
    return row;
  });
  return { form, rows, above, below: listed.length - above - count, hosts };
}
