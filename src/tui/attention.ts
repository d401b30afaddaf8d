import { printable } from '../base/text.ts';
import type { SettingsFile } from '../config/schema.ts';
import type { SessionInfo } from '../protocol/model.ts';
import { modalOnTop, type UiState } from './state.ts';
import type { Ui } from './ui.ts';

/** The longest first. */
function waitingOthers({ sessions, focus }: UiState): SessionInfo[] {
  return sessions
    .filter(({ id, waitingSince }) => waitingSince && id !== focus)
    .sort((one, other) => Date.parse(one.waitingSince ?? '') - Date.parse(other.waitingSince ?? ''));
}

export function waitingSummary(state: UiState): string {
  const { length } = waitingOthers(state);
  return length > 0 ? `${length} waiting` : '';
}

/** Pressed again, it goes on to the next, so that an unanswered question keeps none out of reach. */
export function nextWaiting(ui: Ui): void {
  const { focus, reachedByWaiting } = ui.state;
  const waiting = waitingOthers(ui.state);
  const passed = focus === reachedByWaiting?.id ? reachedByWaiting.waitingSince : undefined;
  const next = waiting.find(({ waitingSince }) => passed && (waitingSince ?? '') > passed) ?? waiting[0];
  ui.focus(next?.id);
  if (next) ui.update({ reachedByWaiting: next, inSidebar: false });
  else ui.say('No other session is waiting for you.');
}

/** The session that the user can be taken to see. */
export function lookedAt(state: UiState): string | null {
  return state.isInFront && modalOnTop(state)?.kind !== 'page' ? state.focus : null;
}

/** What to write to the terminal for an alert. A command is the server's to run. */
export function alertSequence(notify: SettingsFile['notify'], text: string, env: NodeJS.ProcessEnv): string {
  if (notify !== 'osc9' && notify !== 'osc777') return (notify ?? 'bell') === 'bell' ? '\x07' : '';
  const body = printable(text).replaceAll(';', ',');
  const sequence = notify === 'osc9' ? `\x1b]9;Spinney: ${body}\x07` : `\x1b]777;notify;Spinney;${body}\x07`;
  // tmux drops these unless they are wrapped for it to pass on.
  return env.TMUX ? `\x1bPtmux;\x1b${sequence}\x1b\\` : sequence;
}
