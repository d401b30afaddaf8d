import { SpinneyError } from '../../base/errors.ts';
import { resumeWithPrompt } from '../agents/prompt.ts';
import { withLock } from '../rpc/caller.ts';
import type { Handler } from '../rpc/handler.ts';
import { requireReachable } from './on-host.ts';

export const resume: Handler<'resume'> = async (
  { sessions, launcher, status },
  request,
  { session: nameOrId, prompt },
) => {
  const host = sessions.find(nameOrId)?.record.host;
  if (host) await requireReachable(request, host);
  const resumed = await withLock(request, async (held) => {
    const session = await sessions.claim(held.repository, nameOrId);
    const { name } = session.record;
    if (session.isRunning) {
      throw new SpinneyError('running', `${name} is running.`, `To restart it, stop it first: spinney stop ${name}`);
    }
    await (prompt ? resumeWithPrompt(launcher, held, session, prompt) : launcher.restart(held, session));
    return session;
  });
  return status.describeNow(request.repository, resumed);
};
