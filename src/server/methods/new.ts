import { SpinneyError } from '../../base/errors.ts';
import { fetchStart } from '../../git/fetch.ts';
import { projectTarget } from '../../git/target.ts';
import type { Params } from '../../protocol/api.ts';
import { StatusReader } from '../../worktree/status.ts';
import { NAME } from '../claims.ts';
import { createOnHost, createSession } from '../create-session.ts';
import { describe, describeNow } from '../describe.ts';
import { restartSession } from '../launch.ts';
import { takeLoginWarnings } from '../machine.ts';
import { planOnHost } from '../remote-session.ts';
import { type Handler, type Request, withLock } from '../request.ts';
import type { Session } from '../sessions/session.ts';

export const newSession: Handler<'new'> = async (request, params) => {
  const { workspace } = request;
  const fetch = async (): Promise<string | undefined> => {
    const { git, signal = request.signal } = request.repository;
    const target = await projectTarget(git, (await request.settings()).target);
    return fetchStart(git, { target, from: params.from, signal, isAsking: () => request.viewer.prompts.isAsking });
  };
  const unfetched = params.fetch && (await workspace.fetches.run(fetch));
  if (unfetched) request.notify({ level: 'warning', text: `Starting without a fetch: ${unfetched}` });
  const onHost = await planOnHost(request, params);
  const session = await withLock(request, async (held) => {
    // It may be on its way.
    if (params.reopen)
      await held.repository.hold.claim(...workspace.lock.claimsOf(NAME).filter((key) => key === NAME + params.name));
    const existing = params.reopen && params.name ? workspace.sessions.find(params.name) : undefined;
    if (existing) return reopen(held, await held.workspace.sessions.claim(held.repository, existing.record.id), params);
    return onHost ? createOnHost(held, params, onHost) : createSession(held, params);
  });
  for (const text of await takeLoginWarnings()) request.notify({ level: 'warning', text });
  const { worktree } = session;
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
