import { clamp, sumBy } from 'es-toolkit';
import type { HostStatus } from '../../protocol/methods/hosts.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import { nameIn } from '../../terminal/input/key-names.ts';
import type { UiState } from '../app/state.ts';
import type { Store } from '../app/store.ts';
import { PICKER_KEYS } from '../dialogs/picker.tsx';
import { EMPTY_FIELD, editLine, textIn } from '../widgets/editor/field.ts';
import { stepOf } from '../widgets/keys.tsx';
import { lookOf } from '../widgets/state-look.ts';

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

interface SidebarLayout {
  form: RowForm;
  rows: { session: SessionInfo; y: number; lines: number }[];
  /** How many are scrolled out. */
  above: number;
  below: number;
  /** Those that are not online, for the last lines. */
  hosts: HostStatus[];
}

function wordsAbout(session: SessionInfo): string {
  const { name, host, branch, agent, state, task, dirty, locked } = session;
  const said = [host && `${host}:${name}`, name, branch, agent, state, lookOf(session).word, task];
  return [...said, dirty && 'dirty', locked && 'locked'].filter(Boolean).join(' ').toLowerCase();
}

/** Those that have every word of the filter. Tiles stay as they are, or each letter would resize them. */
export function listedSessions({ sessions, filter }: UiState): SessionInfo[] {
  const wanted = textIn(filter).toLowerCase().match(/\S+/g) ?? [];
  return sessions.filter((session) => wanted.every((word) => wordsAbout(session).includes(word)));
}

export function stepInSidebar(store: Store, step: number): void {
  const listed = listedSessions(store.state);
  const index = listed.findIndex(({ id }) => id === store.state.focus);
  store.focus(listed[index === -1 ? 0 : index + step]?.id);
}

export function filterInput(store: Store, input: Input): void {
  const name = nameIn(input);
  const step = stepOf(PICKER_KEYS.move, input);
  if (step) {
    stepInSidebar(store, step);
  } else if (name === 'Enter') {
    stepInSidebar(store, 0);
    store.update({ isFiltering: false });
  } else if (name === 'Esc' || name === 'Ctrl+c') {
    store.update({ isFiltering: false, filter: EMPTY_FIELD });
  } else {
    store.update({ filter: editLine(store.state.filter, input) });
  }
}

/** Rows shrink, then scroll. */
export function layOutSidebar(state: UiState, height: number): SidebarLayout {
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
  const above = clamp(scroll?.focus === state.focus ? scroll.top : middle, 0, listed.length - count);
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
