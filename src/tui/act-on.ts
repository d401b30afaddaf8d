import type { ActionName } from './../config/keys.ts';
import { perform } from './actions.ts';
import type { Ui } from './ui.ts';

/** Runs one of the main actions on this session, and on no other: focus moves on when a session goes. */
export function actOn(ui: Ui, id: string, action: ActionName): void {
  ui.focus(id);
  if (ui.state.focus === id) perform(ui, action);
  else ui.say(`That session is gone. ${ui.keyHint('undo')} brings it back.`);
}
