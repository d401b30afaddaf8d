import { xor } from 'es-toolkit';
import type { SessionInfo } from '../../../protocol/sessions/model.ts';
import { listedSessions } from '../../sidebar/filter.ts';
import type { UiState } from '../state.ts';
import type { Store } from '../store.ts';

/** In the order in which they were marked. */
export function markedSessions({ marked, sessions }: UiState): SessionInfo[] {
  return marked.flatMap((id) => sessions.find((each) => each.id === id) ?? []);
}

function usesOf(store: Store, count: number): string {
  return `${store.keyHint('merge')} merges the ${count} marked, and ${store.keyHint('send')} prompts them.`;
}

export function mark(store: Store, { id, name }: SessionInfo): void {
  const now = xor(store.state.marked, [id]);
  store.update({ marked: now });
  store.say(now.includes(id) ? usesOf(store, now.length) : `Unmarked ${name}.`);
}

export function markAll(store: Store): void {
  const marked = store.state.marked.length > 0 ? [] : listedSessions(store.state).map(({ id }) => id);
  store.update({ marked });
  store.say(marked.length > 0 ? usesOf(store, marked.length) : 'None is marked.');
}
