import { describeNow } from '../describe.ts';
import type { Handler } from '../request.ts';

export const list: Handler<'list'> = async (request) => {
  const { workspace } = request;
  const described = await Promise.all(workspace.sessions.all.map((session) => describeNow(request, session)));
  return { sessions: described.filter(({ id }) => workspace.sessions.find(id)) };
};
