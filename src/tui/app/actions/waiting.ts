import { sortBy } from 'es-toolkit';
import type { SessionInfo } from '../../../protocol/sessions/model.ts';
import type { UiState } from '../state.ts';
import type { Store } from '../store.ts';

/** The longest first. */
function waitingOthers({ sessions, focus }: UiState): SessionInfo[] {
  const waiting = sessions.filter(({ id, waitingSince }) => waitingSince && id !== focus);
  return sortBy(waiting, [({ waitingSince }) => Date.parse(waitingSince ?? '')]);
}

export function waitingSummary(state: UiState): string {
  const { length } = waitingOthers(state);
  return length > 0 ? `${length} waiting` : '';
}

/** Pressed again, it goes on to the next, so that an unanswered question keeps none out of reach. */
export function nextWaiting(store: Store): void {
  const { focus, reachedByWaiting } = store.state;
  const waiting = waitingOthers(store.state);
  const passed = focus === reachedByWaiting?.id ? reachedByWaiting.waitingSince : undefined;
  const next = waiting.find(({ waitingSince }) => passed && (waitingSince ?? '') > passed) ?? waiting[0];
  store.focus(next?.id);
  if (next) store.update({ reachedByWaiting: next, inSidebar: false });
  else store.say('No other session is waiting for you.');
}
