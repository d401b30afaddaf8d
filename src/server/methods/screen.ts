import type { Handler } from '../request.ts';

export const attach: Handler<'attach'> = ({ workspace, viewer }) => ({
  ...viewer.attach(),
  layout: workspace.sessions.layout,
});

export const view: Handler<'view'> = ({ viewer }, { panes }) => {
  viewer.show(panes);
  return null;
};

export const input: Handler<'input'> = ({ workspace, viewer }, { session: id, data, paste }) => {
  // Keys may still be on their way when a session closes.
  const session = workspace.sessions.find(id);
  if (!session) return null;
  viewer.expectEcho(session);
  session.watch?.onUserInput(data);
  if (paste) session.paste(data);
  else session.type(data);
  return null;
};

export const look: Handler<'look'> = ({ workspace, viewer }, { session }) => {
  workspace.attention.look(viewer, session);
  return null;
};

export const saveLayout: Handler<'saveLayout'> = ({ workspace }, { layout }) => {
  workspace.sessions.layout = layout;
  return null;
};
