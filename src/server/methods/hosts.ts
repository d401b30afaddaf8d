import type { Method } from '../../protocol/api.ts';
import { latestClaim, logFile } from '../../protocol/claim.ts';
import { checkRails, checkRailsToHost } from '../rails.ts';
import type { Handler } from '../request.ts';

export const mayCallHost: Handler<'mayCallHost'> = async (request, { host, method, params }) => {
  await checkRailsToHost(request, host, method as Method, params);
  return null;
};

export const plainRemotes: Handler<'plainRemotes'> = ({ workspace: { sessions } }) => ({
  sessions: sessions.records.flatMap(({ id, name, formerNames, host }) =>
    host ? { id, name, formerNames, host: host.name, isOpen: sessions.find(id) !== undefined } : [],
  ),
});

export const recall: Handler<'recall'> = async (request, { once, heard }) => {
  const answer = request.workspace.errands.operations.recall(request, once, heard);
  return answer ? { hasArrived: true, result: await answer } : { hasArrived: false };
};

export const forget: Handler<'forget'> = async (request, { once }) => {
  await request.workspace.errands.operations.forget(request, once);
  return null;
};

export const server: Handler<'server'> = async (request, { stop }) => {
  const { stateDir } = request.workspace.project;
  const { live } = await latestClaim(stateDir);
  if (stop) {
    await checkRails(request, 'mayStopServer', {});
    process.kill(process.pid, 'SIGTERM');
  }
  return { pid: process.pid, socket: live?.socket ?? null, log: logFile(stateDir) };
};
