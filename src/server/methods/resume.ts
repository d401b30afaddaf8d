import { SpinneyError } from '../../base/errors.ts';
import { resumeWithPrompt } from '../agents/prompt.ts';
import { describeNow } from '../describe.ts';
import { restartSession } from '../launch.ts';
import { requireReachable } from '../remote-session.ts';
import { type Handler, withLock } from '../request.ts';

export const resume: Handler<'resume'> = async (request, { session: nameOrId, prompt }) => {
  const { workspace } = request;
  const host = workspace.sessions.find(nameOrId)?.record.host;
  if (host) await requireReachable(request, host);
  const resumed = await withLock(request, async (held) => {
    const session = await held.workspace.sessions.claim(held.repository, nameOrId);
    const { name } = session.record;
    if (session.isRunning) {
      throw new SpinneyError('running', `${name} is running.`, `To restart it, stop it first: spinney stop ${name}`);
    }
    await (prompt ? resumeWithPrompt(held, session, prompt) : restartSession(held, session));
    return session;
  });
  return describeNow(request, resumed);
};
