import { flatMapAsync } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { describeSpared } from '../../os/processes/users-programs.ts';
import { hasWork, summariseWork } from '../../protocol/sessions.ts';
import { workAtStake } from '../../worktree/remove/remove.ts';
import { isNonGit } from '../../worktree/store/records.ts';
import { describeTask, dropTask, renameTask } from '../backlog/changes.ts';
import { editorsIn, requireNoEditor } from '../beside/editors.ts';
import { ACTION } from '../process/lock.ts';
import { withLock } from '../rpc/caller.ts';
import { requireMayRemove } from '../rpc/permissions.ts';
import type { Handler } from '../services.ts';
import { noteIrreversible } from './lifecycle.ts';
import { renameSplits, renameWorktree, requireNameFor } from './names.ts';

export const path: Handler<'path'> = ({ project, sessions }, _, params) => {
  const session = sessions.require(params.session);
  const { name, host } = session.record;
  return { name, path: session.pathIn(project), destination: host?.destination };
};

export const capture: Handler<'capture'> = async ({ sessions, terminals }, _, { session, history = false }) => {
  const { id, name } = sessions.requireRecord(session);
  return { name, text: (await terminals.call('read', { id, history })).text };
};

export const inspect: Handler<'inspect'> = async ({ sessions, backlog }, { repository }, params) => {
  const task = await backlog.find(params.session);
  if (task) return { name: task.name, work: null, isLast: false, editors: [] };
  const session = sessions.require(params.session);
  const isLast = sessions.isLastButForSplits(session);
  const editors = await editorsIn([session, ...sessions.splitsGoingWith(session)]);
  const work = session.worktree ? await workAtStake(repository, session.worktree) : null;
  const keptBranch = session.worktree?.keepsBranch ? session.worktree.branch : undefined;
  return { name: session.record.name, work, isLast, editors, keptBranch };
};

export const stop: Handler<'stop'> = async ({ sessions, lifecycle, status }, { repository, notify }, params) => {
  const session = sessions.require(params.session);
  await lifecycle.leaveStopped(session);
  // One that has exited may have left strays.
  const text = describeSpared(await (session.isRunning ? lifecycle.stop(session) : lifecycle.endProcesses(session)));
  if (text) notify({ level: 'info', text });
  return status.describeNow(repository, session);
};

export const plainRemotes: Handler<'plainRemotes'> = ({ sessions }) => ({
  sessions: sessions.records.flatMap(({ id, name, formerNames, host }) =>
    host ? { id, name, formerNames, host: host.name, isOpen: sessions.find(id) !== undefined } : [],
  ),
});

export const discard: Handler<'discard'> = async (services, request, params) => {
  const { session: nameOrId, confirmed, isFromAgent } = params;
  const { sessions, lifecycle, backlog, log } = services;
  const task = await backlog.find(nameOrId);
  if (task) return dropTask(services, request, task);
  return withLock(request, async ({ repository }) => {
    const session = await sessions.claim(repository, nameOrId, ACTION + newId());
    const { name } = session.record;
    const { worktree } = session;
    if (!worktree || !sessions.isLastButForSplits(session)) {
      const going = [...sessions.splitsGoingWith(session), session];
      if (!confirmed) await requireNoEditor(name, going);
      const spared = await repository.locks.unlocked(() => flatMapAsync(going, (each) => lifecycle.endProcesses(each)));
      session.record.discarded = { time: new Date().toISOString(), by: repository.asker };
      for (const each of going) await lifecycle.closePane(each);
      return { name, undo: session.record.id, note: describeSpared(spared) ?? null };
    }

    await requireMayRemove(request, worktree, isFromAgent);
    // The removal routine checks this too, but only after stopping the agent. A refusal should leave it running.
    const work = confirmed ? undefined : await repository.locks.unlocked(() => workAtStake(repository, worktree));
    if (work && hasWork(work)) {
      const next = isNonGit(worktree) ? 'To discard it anyway' : 'Merge it, or discard it anyway';
      const hint = `${next}: spinney discard ${name} --yes`;
      throw new SpinneyError('has-work', `${name} holds ${summariseWork(work)}.`, hint);
    }
    if (!confirmed) await requireNoEditor(name, sessions.splitsOf(session));
    const outcome = await lifecycle.remove(repository, worktree, { cause: 'discard', confirmed });
    if (!outcome.removed) {
      throw new SpinneyError('kept', `${name} was kept: ${outcome.reason}.`, 'See to that, then discard it again.');
    }
    if (!outcome.undo) await noteIrreversible(repository, `discard ${name}`);
    log.info(`discarded ${name}`);
    return { name, undo: outcome.undo, note: outcome.note };
  });
};

/** The folder and the branch stay as they are, since a program may be running in them. */
export const rename: Handler<'rename'> = async (services, request, { session: nameOrId, name }) => {
  const { sessions, merges, races, status, log } = services;
  const { repository } = request;
  const task = await services.backlog.find(nameOrId);
  if (task && (await renameTask(services, request, task, name))) return describeTask(services, request, task);
  const renamed = await withLock(request, async (held) => {
    const session = await sessions.claim(held.repository, nameOrId);
    const old = session.record.name;
    if (name === old) return session;
    if (session.isTask && session.isRunning) {
      const message = `${old} is running as a task, and its run, swarm or race reports on it by that name.`;
      throw new SpinneyError('running', message, `Rename it when it has ended: spinney wait ${old}`);
    }
    requireNameFor(sessions, repository, session, name);
    // Messages, commits and the history call a worktree by its name, which is that of the session that it is for.
    const { worktree } = session;
    const isOwn = worktree && (worktree.name === old || sessions.isLastInWorktree(session));
    await Promise.all([
      isOwn && renameWorktree(repository, worktree, name),
      sessions.rename(session, name),
      merges.rename(session.record.id, name),
      races.rename(session.record.id, name),
      services.checks.stored.rename(session.record.id, name),
    ]);
    await renameSplits(sessions, session, old);
    log.info(`renamed ${old} to ${name}`);
    return session;
  });
  return status.describeNow(repository, renamed);
};
