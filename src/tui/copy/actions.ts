import type { MouseEvent } from '../../protocol/methods/panes.ts';
import { hasEnded, type SessionInfo } from '../../protocol/sessions.ts';
import type { Ui } from '../app/ui.ts';
import { CopyMode } from './copy-mode.ts';

const PAGE_UP = '\x1b[5~';

function modeOn(ui: Ui, { id }: SessionInfo): CopyMode | undefined {
  const overlay = ui.state.overlays[id];
  return overlay instanceof CopyMode ? overlay : undefined;
}

function open(ui: Ui, { id }: SessionInfo, isByMouse: boolean): CopyMode {
  const mode = new CopyMode(ui, id, isByMouse);
  ui.setOverlay(id, mode);
  return mode;
}

export function enterCopyMode(ui: Ui, session: SessionInfo, key: string): void {
  ui.update({ inSidebar: false });
  const mode = modeOn(ui, session);
  if (mode) mode.takeKeys(() => enterCopyMode(ui, session, ''));
  else open(ui, session, false);
  if (key === 'PageUp') ui.typeInto(session.id, { key: PAGE_UP });
}

/** For an event in a pane's coordinates that its program does not take. A drag goes on being reported outside the pane. */
export function mouseOverPane(ui: Ui, session: SessionInfo, event: MouseEvent): void {
  const gesture = ui.gestures.of(session.id, event);
  if (!gesture) return;
  const opens = gesture.kind === 'drag' || (gesture.kind === 'wheel' && gesture.rows < 0);
  (modeOn(ui, session) ?? (opens ? open(ui, session, true) : undefined))?.gesture(gesture);
}

export function pasteCopied(ui: Ui, session: SessionInfo): void {
  const mode = modeOn(ui, session);
  // A key that copies may still be waiting for its lines.
  if (mode) mode.leaveThen(() => pasteCopied(ui, session));
  else if (ui.clipboard.text === undefined)
    ui.say(`Nothing has been copied yet. ${ui.keyHint('copyMode')} opens copy mode.`);
  else if (hasEnded(session.state) && session.pid === null)
    ui.say(`${session.name} has ended, so it takes no paste. ${ui.keyHint('resume')} resumes it.`);
  // A terminal pastes the end of a line as Enter.
  else ui.typeInto(session.id, { paste: ui.clipboard.text.replace(/\r?\n/g, '\r') });
}
