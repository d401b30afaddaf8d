import { pathOf } from '../describe.ts';
import type { Handler } from '../request.ts';

export const path: Handler<'path'> = ({ workspace }, params) => {
  const session = workspace.sessions.require(params.session);
  const { name } = session.record;
  return { name, path: pathOf(workspace, session) };
};
