import { SpinneyError } from '../../base/errors.ts';
import { fetchStart } from '../../git/fetch.ts';
import { projectTarget } from '../../git/target.ts';
import type { Params } from '../../protocol/api.ts';
import { StatusReader } from '../../worktree/status/status.ts';
import { NAME } from '../process/lock.ts';
import { takeLoginWarnings } from '../project/machine-checks.ts';
import { type Caller, withLock } from '../rpc/caller.ts';
import type { Handler, Request } from '../rpc/handler.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import type { Launcher } from './launcher.ts';
import { planOnHost } from './on-host.ts';
import { planSession } from './plan.ts';

/** A session is planned (plan.ts), given a name and a worktree (provision.ts), and started (launcher.ts). */
export const newSession: Handler<'new'> = async ({ sessions, launcher, status, fetches }, request, params) => {
  const { repository, notify } = request;
  const unfetched = params.fetch && (await fetches.run(() => fetchFor(request, params.from)));
  if (unfetched) notify({ level: 'warning', text: `Starting without a fetch: ${unfetched}` });
  const onHost = await planOnHost(sessions, request, params);

  const session = await withLock(request, async (held) => {
    const existing =
      params.reopen && params.name ? await reopen(sessions, launcher, held, params.name, params) : undefined;
    if (existing) return existing;
    const plan = await planSession(sessions, held, params, onHost);
    return launcher.create(held, plan, { size: params.size, notice: params.notice });
  });

  for (const text of await takeLoginWarnings()) notify({ level: 'warning', text });
  const { worktree } = session;
  const isUntouched = worktree && !worktree.hooked && !params.reopen && params.in === undefined;
  if (!isUntouched) return status.describeNow(repository, session);
  return status.describe(session, await new StatusReader(repository).readUntouched(worktree));
};

/** Returns why nothing was fetched, if it was not. */
async function fetchFor(request: Request, from?: string): Promise<string | undefined> {
  const { git, signal = request.signal } = request.repository;
  const target = await projectTarget(git, (await request.settings()).target);
  return fetchStart(git, { target, from, signal, isAsking: () => request.passphrases.isAsking });
}

/** The session of that name, running, if there is one. */
async function reopen(
  sessions: Sessions,
  launcher: Launcher,
  held: Caller,
  name: string,
  params: Params<'new'>,
): Promise<Session | undefined> {
  // It may be on its way.
  if (sessions.reservedNames.includes(name)) await held.repository.locks.claim(NAME + name);
  if (!sessions.find(name)) return undefined;
  const session = await sessions.claim(held.repository, name);
  const { record } = session;
  if (params.agent ?? params.command ?? params.prompt ?? params.from ?? params.plain ?? params.in) {
    throw new SpinneyError(
      'name-taken',
      `${record.name} exists already, so the options for a new session would be lost.`,
      `Reopen it with "spinney -w ${record.name}" alone, or choose another name.`,
    );
  }
  if (!session.isRunning) await launcher.restart(held, session);
  return session;
}
