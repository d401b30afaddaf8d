// The methods that concern other calls, or the server itself.

import type { Method } from '../../protocol/api.ts';
import { latestClaim, logFile } from '../../protocol/connection/claim.ts';
import { isNewer, OWN_INSTALL } from '../../protocol/connection/installs.ts';
import { heldByNewerBuild } from '../panes/terminals.ts';
import type { Handler } from '../services.ts';
import { isAnyAgent } from './agent-callers.ts';
import { checkPermission, checkPermissionOnHost } from './permissions.ts';

export const cancel: Handler<'cancel'> = ({ cancellations }, request, { only }) => ({
  cancelled: cancellations.cancel(request, only),
});

export const recall: Handler<'recall'> = async ({ idempotentCalls }, request, { once, heard }) => {
  const answer = idempotentCalls.recall(request, once, heard);
  return answer ? { hasArrived: true, result: await answer } : { hasArrived: false };
};

export const forget: Handler<'forget'> = ({ idempotentCalls }, _, { once }) => idempotentCalls.forget(once);

export const offerTerminal: Handler<'offerTerminal'> = (_, { passphrases }, size) => {
  passphrases.size = size;
};

export const promptInput: Handler<'promptInput'> = (_, { passphrases }, { id, key }) => passphrases.input(id, key);

export const mayCallHost: Handler<'mayCallHost'> = async (_, request, { host, method, params }) => {
  await checkPermissionOnHost(request, host, method as Method, params);
  return { isAgent: await isAnyAgent(request) };
};

export const mayStopServer: Handler<'mayStopServer'> = () => {};

export const server: Handler<'server'> = async (services, request, { stop }) => {
  const { project } = services;
  const { live } = await latestClaim(project.stateDir);
  if (stop) {
    await checkPermission(services, request, 'mayStopServer', {});
    process.kill(process.pid, 'SIGINT');
  }
  const terminalServer = services.terminals.server ?? null;
  return { pid: process.pid, socket: live?.socket ?? null, log: logFile(project.stateDir), terminalServer };
};

export const restart: Handler<'restart'> = async (services, request, { install }) => {
  const { retirement } = services;
  // An agent's command does this by itself after an upgrade in place. A build of its own making must not take over.
  const isInPlace = install.folder === OWN_INSTALL.folder && install.node === OWN_INSTALL.node;
  if (!isInPlace || !isNewer(install, OWN_INSTALL)) await checkPermission(services, request, 'mayStopServer', {});
  if (isNewer(OWN_INSTALL, install)) throw heldByNewerBuild(OWN_INSTALL.folder);
  const text = 'Waiting for an operation to finish, such as a merge, before the server restarts…';
  if (retirement.hasToWait) request.notify({ level: 'info', text });
  await retirement.restart(install);
};
