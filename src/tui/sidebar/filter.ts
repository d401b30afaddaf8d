import type { SessionInfo } from '../../protocol/model.ts';
import { EMPTY_FIELD, editLine, textIn } from '../dialogs/field.ts';
import { PICKER_KEYS } from '../dialogs/picker.tsx';
import type { Input } from '../input/decoder.ts';
import { nameIn } from '../input/key-names.ts';
import { hasRoomForSidebar } from '../layout/screen.ts';
import { findSession } from '../palette.tsx';
import type { UiState } from '../state.ts';
import type { Ui } from '../ui.ts';
import { lookOf } from '../views/state-look.ts';
import { stepOf } from '../widgets/keys.ts';

function wordsAbout(session: SessionInfo): string {
  const { name, host, branch, agent, state, task, dirty, locked } = session;
  const said = [host && `${host}:${name}`, name, branch, agent, state, lookOf(session).word, task];
  return [...said, dirty && 'dirty', locked && 'locked'].filter(Boolean).join(' ').toLowerCase();
}

/** Those that have every word of the filter. Tiles stay as they are, or each letter would resize them. */
export function listedSessions({ sessions, filter }: Pick<UiState, 'sessions' | 'filter'>): SessionInfo[] {
  const wanted = textIn(filter).toLowerCase().match(/\S+/g) ?? [];
  return sessions.filter((session) => wanted.every((word) => wordsAbout(session).includes(word)));
}

export function stepInSidebar(ui: Ui, step: number): void {
  const listed = listedSessions(ui.state);
  const index = listed.findIndex(({ id }) => id === ui.state.focus);
  ui.focus(listed[index === -1 ? 0 : index + step]?.id);
}

export function startFiltering(ui: Ui): void {
  if (hasRoomForSidebar(ui.state.size)) ui.update({ isFiltering: true, withSidebar: true, message: null });
  else findSession(ui);
}

export function filterInput(ui: Ui, input: Input): void {
  const name = nameIn(input);
  const step = stepOf(PICKER_KEYS.move, input);
  if (step) {
    stepInSidebar(ui, step);
  } else if (name === 'Enter') {
    stepInSidebar(ui, 0);
    ui.update({ isFiltering: false });
  } else if (name === 'Esc' || name === 'Ctrl+c') {
    ui.update({ isFiltering: false, filter: EMPTY_FIELD });
  } else {
    ui.update({ filter: editLine(ui.state.filter, input) });
  }
}
