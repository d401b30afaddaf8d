import { SpinneyError } from '../../base/errors.ts';
import { FrozenHistory } from '../../terminal/emulator/frozen-history.ts';
import type { Handler } from '../services.ts';

export const attach: Handler<'attach'> = ({ sessions }, { viewer }) => ({
  ...viewer.attach(),
  layout: sessions.layout,
});

export const view: Handler<'view'> = (_, { viewer }, { panes }) => viewer.show(panes);

export const input: Handler<'input'> = ({ sessions }, { viewer }, { session: id, data, paste }) => {
  // Keys may still be on their way when a session closes.
  const session = sessions.find(id);
  if (!session) return;
  viewer.expectEcho(session);
  session.watch?.onUserInput(data);
  if (paste) session.paste(data);
  else session.type(data);
};

export const look: Handler<'look'> = ({ alerts }, { viewer }, { session }) => alerts.look(viewer, session);

export const saveLayout: Handler<'saveLayout'> = ({ sessions }, _, { layout }) => {
  sessions.layout = layout;
};

export const mouse: Handler<'mouse'> = ({ sessions }, { viewer }, { session: id, event }) => {
  // Events may still be on their way when a session closes.
  const session = sessions.find(id);
  if (!session) return;
  // A pointer that passes over a window is no use of it.
  if (event.button !== 'none') viewer.expectEcho(session);
  session.point(event);
};

export const presize: Handler<'presize'> = ({ sessions, activeClient }, _, { session: id, ...size }) => {
  const session = sessions.find(id);
  if (session && !activeClient.shows(session)) session.resize(size);
};

export const terminal: Handler<'terminal'> = ({ activeClient }, { viewer }, { appearance }) => {
  activeClient.use(viewer);
  activeClient.describe(appearance);
};

export const openHistory: Handler<'openHistory'> = ({ sessions }, { histories }, { session }) => {
  const snapshot = new FrozenHistory(sessions.require(session).emulator);
  histories.set(session, snapshot);
  const { pageStarts, screen } = snapshot.outline;
  // The page before the screen's own lets the client scroll before it has to ask for more.
  const near = [...pageStarts.keys()].slice(Math.max(0, pageStarts.findLastIndex((line) => line <= screen.line) - 1));
  return { ...snapshot.outline, lastPages: near.flatMap((page) => snapshot.page(page) ?? []) };
};

export const readHistory: Handler<'readHistory'> = (_, { histories }, { session, page }) => {
  const found = histories.peek(session)?.page(page);
  if (found) return found;
  throw new SpinneyError('no-history', 'The server no longer holds that part of the history.', 'Open copy mode again.');
};

export const closeHistory: Handler<'closeHistory'> = (_, { histories }, { session }) => {
  histories.delete(session);
};
