import { describeSpared } from '../../os/processes/users-programs.ts';
import { workAtStake } from '../../worktree/remove/remove.ts';
import type { Handler } from '../rpc/handler.ts';

export const path: Handler<'path'> = ({ project, sessions }, _, params) => {
  const session = sessions.require(params.session);
  return { name: session.record.name, path: session.pathIn(project) };
};

export const capture: Handler<'capture'> = ({ sessions }, _, { session, history = false }) => {
  const record = sessions.requireRecord(session);
  const text = sessions.find(record.id)?.text(history) ?? sessions.lastOutputOf(record, history);
  return { name: record.name, text };
};

export const inspect: Handler<'inspect'> = async ({ sessions }, { repository }, params) => {
  const session = sessions.require(params.session);
  const work = session.worktree ? await workAtStake(repository, session.worktree) : null;
  return { name: session.record.name, work, isLast: sessions.isLastInWorktree(session) };
};

export const stop: Handler<'stop'> = async ({ sessions, lifecycle, status }, { repository, notify }, params) => {
  const session = sessions.require(params.session);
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
