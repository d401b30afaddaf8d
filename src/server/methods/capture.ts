import type { Handler } from '../request.ts';

export const capture: Handler<'capture'> = ({ workspace }, { session: nameOrId, history = false }) => {
  const { sessions } = workspace;
  const record = workspace.sessions.requireRecord(nameOrId);
  const text = sessions.find(record.id)?.text(history) ?? sessions.lastOutputOf(record, history);
  return { name: record.name, text };
};
