import { spellKey } from '../../../config/keys.ts';
import type { Direction } from '../../../terminal/cells/geometry.ts';
import { findSession } from '../../dialogs/palette.tsx';
import { hasRoomForSidebar, isHidden, neighbour } from '../../layout/screen.ts';
import { stepInBacklog, stepInSidebar } from '../../sidebar/list.ts';
import { focusedSession, waitingOthers } from '../state.ts';
import type { Ui } from '../ui.ts';

export function moveFocus(direction: Direction): (ui: Ui) => void {
  return (ui) => {
    const isAlong = direction === 'up' || direction === 'down';
    if (!ui.state.inSidebar && isAlong && focusedSession(ui.state)?.queued)
      stepInBacklog(ui, direction === 'up' ? -1 : 1);
    else if (!ui.state.inSidebar) ui.focus(neighbour(ui.state, direction));
    else if (direction === 'right') ui.update({ inSidebar: false });
    else if (direction !== 'left') stepInSidebar(ui, direction === 'up' ? -1 : 1);
  };
}

/** Round the sidebar's order, past those that are hidden or queued. */
export function stepFocus(step: number): (ui: Ui) => void {
  return (ui) => {
    const { sessions, focus } = ui.state;
    const ids = sessions
      .filter(({ id, queued }) => id === focus || !(queued || isHidden(ui.state, id)))
      .map(({ id }) => id);
    ui.focus(ids.at((ids.indexOf(focus ?? '') + step) % ids.length));
  };
}

/** A key that ends in a digit goes to that number, and any other to its place among the action's keys. */
export function jump(ui: Ui, key: string): void {
  const { sessions, numbers, keymap } = ui.state;
  const digit = /(?:^|\+)(\d)$/.exec(key)?.[1];
  const places = [keymap.keys, keymap.direct].map(({ jump = [] }) => jump.indexOf(spellKey(key) ?? ''));
  const index = digit ? (Number(digit) + 9) % 10 : Math.max(...places);
  const session = sessions.find(({ id }) => numbers[id]?.number === index + 1);
  if (index === -1) findSession(ui);
  else if (session) ui.focus(session.id);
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
