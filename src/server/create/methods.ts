// A session is planned in plan.ts. Then launcher.ts gives it a name and a worktree, and starts it.

import { SpinneyError } from '../../base/errors.ts';
import type { Params } from '../../protocol/api.ts';
import { StatusReader } from '../../worktree/status/status.ts';
import { promptToContinue, resumeWithPrompt } from '../agents/prompt.ts';
import { enqueue } from '../backlog/changes.ts';
import { NAME } from '../process/lock.ts';
import { takeLoginWarnings } from '../project/machine-checks.ts';
import { type Caller, withLock } from '../rpc/caller.ts';
import type { Handler } from '../services.ts';
import type { Session } from '../sessions/session.ts';
import { swarmsOf } from '../tasks/swarm/swarms.ts';
import { fetchFirst } from './fetch-first.ts';
import type { Launcher } from './launcher.ts';
import { planOnHost, requireReachable } from './on-host.ts';
import { planSession } from './plan.ts';

const newSession: Handler<'new'> = async (services, request, params) => {
  const { sessions, terminals, launcher, status, fetches } = services;
  terminals.prepare();
  const { repository, notify } = request;
  if (params.queue || params.after !== undefined) return enqueue(services, request, params);
  const fetched = await fetchFirst(fetches, request, params);
  const onHost = await planOnHost(sessions, request, params);

  const session = await withLock(request, async (held) => {
    const toReopen = params.reopen && params.name;
    // It may be on its way.
    if (toReopen && sessions.reservedNames.includes(toReopen)) await held.repository.locks.claim(NAME + toReopen);
    if (toReopen && sessions.find(toReopen))
      return reopen(launcher, held, await sessions.claim(held.repository, toReopen), params);
    const plan = await planSession(sessions, held, params, { onHost, fetched });
    return launcher.create(held, plan, { id: params.id, size: params.size, notice: params.notice });
  });

  for (const text of await takeLoginWarnings()) notify({ level: 'warning', text });
  const { worktree } = session;
  const isUntouched = worktree && !worktree.hooked && !worktree.copiedWork && !params.reopen && params.in === undefined;
  if (!isUntouched) return status.describeNow(repository, session);
  return status.describe(session, await new StatusReader(repository).readUntouched(worktree));
};

export { newSession as new };

async function reopen(launcher: Launcher, held: Caller, session: Session, params: Params<'new'>): Promise<Session> {
  const { name } = session.record;
  const { agent, model, plan, command, prompt, from, plain, branch, pr, withChanges } = params;
  if (agent ?? model ?? plan ?? command ?? prompt ?? from ?? branch ?? pr ?? withChanges ?? plain ?? params.in) {
    const message = `${name} exists already, so the options for a new session would be lost.`;
    throw new SpinneyError('name-taken', message, `Reopen it with "spinney -w ${name}" alone, or choose another name.`);
  }
  if (!session.isRunning) await launcher.restart(held, session);
  return session;
}

export const resume: Handler<'resume'> = async (services, request, params) => {
  const { sessions, launcher, status } = services;
  const { session: nameOrId, continues } = params;
  const found = sessions.find(nameOrId);
  if (found && params.prompt === undefined && (await swarmsOf(services).resumeTask(request, found)))
    return status.describeNow(request.repository, found);
  const host = found?.record.host;
  if (host) await requireReachable(request, host);
  const resumed = await withLock(request, async (held) => {
    const session = await sessions.claim(held.repository, nameOrId);
    const { name } = session.record;
    if (session.isRunning) {
      throw new SpinneyError('running', `${name} is running.`, `To restart it, stop it first: spinney stop ${name}`);
    }
    const prompt = params.prompt ?? (continues ? promptToContinue(session) : undefined);
    await (prompt ? resumeWithPrompt(launcher, held, session, prompt) : launcher.restart(held, session));
    return session;
  });
  return status.describeNow(request.repository, resumed);
};
