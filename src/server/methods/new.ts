import { SpinneyError } from '../../base/errors.ts';
import { fetchOrigin } from '../../git/fetch.ts';
import type { Params } from '../../protocol/api.ts';
import type { Session } from '../../sessions/session.ts';
import { StatusReader } from '../../worktree/status.ts';
import { createOnHost, createSession } from '../create-session.ts';
import { describe, describeNow } from '../describe.ts';
import { restartSession } from '../launch.ts';
import { takeLoginWarnings } from '../machine.ts';
import { planOnHost } from '../remote-session.ts';
import type { Handler, Request } from '../request.ts';

export const newSession: Handler<'new'> = async (request, params) => {
  const { workspace } = request;
  const fetch = (): Promise<string | undefined> =>
    fetchOrigin(request.repository.git, () => request.viewer.prompts.isAsking);
  const unfetched = params.fetch && (await workspace.fetches.run(fetch));
  if (unfetched) request.notify({ level: 'warning', text: `Starting without a fetch: ${unfetched}` });
  const onHost = await planOnHost(request, params);
  const session = await request.enqueue(async () => {
    const existing = params.reopen && params.name ? workspace.sessions.find(params.name) : undefined;
    if (existing) return reopen(request, existing, params);
    return onHost ? createOnHost(request, params, onHost) : createSession(request, params);
  });
  for (const text of await takeLoginWarnings()) request.notify({ level: 'warning', text });
  const worktree = workspace.worktreeOf(session);
  const isUntouched = worktree && !worktree.hooked && !params.reopen && params.in === undefined;
  if (!isUntouched) return describeNow(request, session);
  return describe(workspace, session, await new StatusReader(request.repository).readUntouched(worktree));
};

async function reopen(request: Request, session: Session, params: Params<'new'>): Promise<Session> {
  const { name } = session.record;
  if (params.agent ?? params.command ?? params.prompt ?? params.from ?? params.plain ?? params.in) {
    throw new SpinneyError(
      'name-taken',
      `${name} exists already, so the options for a new session would be lost.`,
      `Reopen it with "spinney -w ${name}" alone, or choose another name.`,
    );
  }
  if (!session.isRunning) await restartSession(request, session);
  return session;
}
