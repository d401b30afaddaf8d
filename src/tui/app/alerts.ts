import { printable } from '../../base/text.ts';
import type { SettingsFile } from '../../config/schema.ts';
import { modalOnTop, type UiState } from './state.ts';

/** The session that the user can be taken to see. */
export function lookedAt(state: UiState): string | null {
  return state.isInFront && modalOnTop(state)?.kind !== 'page' ? state.focus : null;
}

/** An agent whose state is known has an alert of its own, and should not ring twice. */
export function isBellHeard({ focus, notify, sessions }: UiState, from: string): boolean {
  return from === focus || (notify !== 'none' && sessions.some(({ id, state }) => id === from && state === 'running'));
}

/** What to write to the terminal for an alert. A command is the server's to run. */
export function alertSequence(notify: SettingsFile['notify'], text: string, env: NodeJS.ProcessEnv): string {
  if (notify !== 'osc9' && notify !== 'osc777') return (notify ?? 'bell') === 'bell' ? '\x07' : '';
  const body = printable(text).replaceAll(';', ',');
  const sequence = notify === 'osc9' ? `\x1b]9;Spinney: ${body}\x07` : `\x1b]777;notify;Spinney;${body}\x07`;
  // tmux drops these unless they are wrapped for it to pass on.
  return env.TMUX ? `\x1bPtmux;\x1b${sequence}\x1b\\` : sequence;
}
