// The methods that concern other calls, or the server itself.

import type { Method } from '../../protocol/api.ts';
import { latestClaim, logFile } from '../../protocol/connection/claim.ts';
import type { Handler } from '../services.ts';
import { checkPermission, checkPermissionOnHost } from './permissions.ts';

export const cancel: Handler<'cancel'> = ({ cancellations }, request) => ({ cancelled: cancellations.cancel(request) });

export const recall: Handler<'recall'> = async ({ idempotentCalls }, request, { once, heard }) => {
  const answer = idempotentCalls.recall(request, once, heard);
  return answer ? { hasArrived: true, result: await answer } : { hasArrived: false };
};

export const forget: Handler<'forget'> = ({ idempotentCalls }, _, { once }) => idempotentCalls.forget(once);

export const offerTerminal: Handler<'offerTerminal'> = (_, { passphrases }, size) => {
  passphrases.size = size;
};

export const promptInput: Handler<'promptInput'> = (_, { passphrases }, { id, key }) => passphrases.input(id, key);

export const mayCallHost: Handler<'mayCallHost'> = (_, request, { host, method, params }) =>
  checkPermissionOnHost(request, host, method as Method, params);

export const mayStopServer: Handler<'mayStopServer'> = () => {};

export const server: Handler<'server'> = async (services, request, { stop }) => {
  const { project } = services;
  const { live } = await latestClaim(project.stateDir);
  if (stop) {
    await checkPermission(services, request, 'mayStopServer', {});
    process.kill(process.pid, 'SIGTERM');
  }
  return { pid: process.pid, socket: live?.socket ?? null, log: logFile(project.stateDir) };
};
