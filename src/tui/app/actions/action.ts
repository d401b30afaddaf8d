import type { ActionName } from '../../../config/keys.ts';
import type { SessionInfo } from '../../../protocol/sessions.ts';
import { ownerOf } from '../../layout/screen.ts';
import { focusedSession, sessionWith } from '../state.ts';
import type { Ui } from '../ui.ts';

export interface Action {
  description: string;
  /** Its key can be pressed again at once without the prefix. */
  repeats?: boolean;
  /** `key` is empty when no key was pressed for it. */
  run(ui: Ui, key: string): unknown;
}

export type Actions = Partial<Record<ActionName, Action>>;

/** Whatever has the focus, even a queued task. */
export function onRow(run: (ui: Ui, session: SessionInfo, key: string) => unknown): Action['run'] {
  return (ui, key) => {
    const session = focusedSession(ui.state);
    return session ? run(ui, session, key) : ui.say(`There is no session yet. ${ui.keyHint('new')} starts one.`);
  };
}

export function sayNotStarted(ui: Ui, { name }: SessionInfo): void {
  ui.say(`${name} is queued, so it has no pane and no worktree yet. ${ui.keyHint('resume')} starts it now.`);
}

export function onFocused(run: (ui: Ui, session: SessionInfo, key: string) => unknown): Action['run'] {
  return onRow((ui, session, key) => (session.queued ? sayNotStarted(ui, session) : run(ui, session, key)));
}

/** The same, but on a split it is meant for the session that the split is beside. */
export function onOwner(run: (ui: Ui, session: SessionInfo) => unknown): Action['run'] {
  return onFocused((ui, session) => run(ui, ownerOf(ui.state.sessions, session)));
}

/** Runs an action on this session, and on no other: focus moves on when a session goes. */
export function onSession(ui: Ui, id: string, run: (ui: Ui, session: SessionInfo) => unknown): unknown {
  ui.focus(id);
  const session = sessionWith(ui.state, id);
  return session ? run(ui, session) : ui.say(`That session is gone. ${ui.keyHint('undo')} brings it back.`);
}
