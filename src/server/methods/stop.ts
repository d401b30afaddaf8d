import { describeSpared } from '../../sessions/users-programs.ts';
import { describeNow } from '../describe.ts';
import { endProcesses, stopSession } from '../lifecycle.ts';
import type { Handler } from '../request.ts';

export const stop: Handler<'stop'> = async (request, params) => {
  const { workspace } = request;
  const session = workspace.sessions.require(params.session);
  // One that has exited may have left strays.
  const text = describeSpared(await (session.isRunning ? stopSession : endProcesses)(workspace, session));
  if (text) request.notify({ level: 'info', text });
  return describeNow(request, session);
};
