import { spellKey } from '../../../config/keys.ts';
import type { Direction } from '../../../terminal/cells/geometry.ts';
import { findSession } from '../../dialogs/palette.tsx';
import { neighbour } from '../../layout/neighbour.ts';
import { hasRoomForSidebar } from '../../layout/screen.ts';
import { stepInSidebar } from '../../sidebar/filter.ts';
import type { Ui } from '../ui.ts';

export function moveFocus(direction: Direction): (ui: Ui) => void {
  return (ui) => {
    if (!ui.state.inSidebar) ui.focus(neighbour(ui.state, direction));
    else if (direction === 'right') ui.update({ inSidebar: false });
    else if (direction !== 'left') stepInSidebar(ui, direction === 'up' ? -1 : 1);
  };
}

/** Round the sidebar's order, past those that are hidden. */
export function stepFocus(step: number): (ui: Ui) => void {
  return (ui) => {
    const { sessions, hidden, focus } = ui.state;
    const ids = sessions.map(({ id }) => id).filter((id) => id === focus || !hidden.includes(id));
    ui.focus(ids.at((ids.indexOf(focus ?? '') + step) % ids.length));
  };
}

/** A key that ends in a digit goes to that number, and any other to its place among the action's keys. */
export function jump(ui: Ui, key: string): void {
  const { sessions, keymap } = ui.state;
  const digit = /(?:^|\+)(\d)$/.exec(key)?.[1];
  const places = [keymap.keys, keymap.direct].map(({ jump = [] }) => jump.indexOf(spellKey(key) ?? ''));
  const index = digit ? (Number(digit) + 9) % 10 : Math.max(...places);
  if (index === -1) findSession(ui);
  else if (sessions[index]) ui.focus(sessions[index].id);
  else ui.say(`There is no session ${index + 1}.`);
}

export function focusSidebar(ui: Ui): void {
  if (hasRoomForSidebar(ui.state.size)) ui.update({ inSidebar: !ui.state.inSidebar, withSidebar: true, message: null });
  else ui.say(`Too narrow for the sidebar. ${ui.keyHint('find')} lists the sessions.`);
}

export function startFiltering(ui: Ui): void {
  if (hasRoomForSidebar(ui.state.size)) ui.update({ isFiltering: true, withSidebar: true, message: null });
  else findSession(ui);
}
