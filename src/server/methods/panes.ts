import type { Handler } from '../request.ts';

export const mouse: Handler<'mouse'> = ({ workspace, viewer }, { session: id, event }) => {
  // Events may still be on their way when a session closes.
  const session = workspace.sessions.find(id);
  if (!session) return null;
  // A pointer that passes over a window is no use of it.
  if (event.button !== 'none') viewer.expectEcho(session);
  session.point(event);
  return null;
};

export const presize: Handler<'presize'> = ({ workspace }, { session: id, ...size }) => {
  const session = workspace.sessions.find(id);
  if (session && !workspace.attention.audience.shows(session)) session.resize(size);
  return null;
};

export const terminal: Handler<'terminal'> = ({ workspace, viewer }, { appearance }) => {
  workspace.attention.audience.use(viewer);
  workspace.attention.audience.describe(appearance);
  return null;
};
