import { fullName } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import { nameIn } from '../../terminal/input/key-names.ts';
import type { UiState } from '../app/state.ts';
import type { Store } from '../app/store.ts';
import { PICKER_KEYS } from '../dialogs/picker.tsx';
import { EMPTY_FIELD, editLine, textIn } from '../widgets/editor/field.ts';
import { stepOf } from '../widgets/keys.tsx';
import { lookOf } from '../widgets/state-look.ts';

function wordsAbout(session: SessionInfo): string {
  const { branch, agent, state, task, need, dirty, locked } = session;
  const said = [fullName(session), branch, agent, state, lookOf(session).word, task, need?.summary];
  return [...said, dirty && 'dirty', locked && 'locked'].filter(Boolean).join(' ').toLowerCase();
}

export function hasFilter({ filter, isFiltering }: UiState): boolean {
  return isFiltering || textIn(filter) !== '';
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

/** It never reaches a pane, whose program would get the next such key. */
export function stepInBacklog(store: Store, step: number): void {
  const tasks = listedSessions(store.state).filter(({ queued }) => queued);
  store.focus(tasks[tasks.findIndex(({ id }) => id === store.state.focus) + step]?.id);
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
