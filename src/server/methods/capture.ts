import type { Handler } from '../request.ts';

export const capture: Handler<'capture'> = ({ workspace }, { session: name, history = false }) => {
  const { sessions } = workspace;
  const closed = !sessions.find(name) && sessions.findClosed(name);
  if (closed) return { name: closed.name, text: sessions.lastOutputOf(closed, history) };
  const session = workspace.requireSession(name);
  return { name: session.record.name, text: session.emulator.text(history) };
};
