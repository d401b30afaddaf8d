import { describeNow } from '../describe.ts';
import { stopSession } from '../lifecycle.ts';
import type { Handler } from '../request.ts';

export const stop: Handler<'stop'> = async (request, params) => {
  const session = request.workspace.requireSession(params.session);
  await stopSession(request.workspace, session);
  return describeNow(request, session);
};
