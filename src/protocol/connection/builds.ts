// A client and a server work together only if they are of one build, so the protocol has no versions to bridge.
import type { Environment } from '../../base/environment.ts';
import { SpinneyError } from '../../base/errors.ts';
import { BUILD, installedBuild } from '../../base/install.ts';
import { ownPidNamespace } from '../../os/processes/pid-namespace.ts';
import type { Method, Params } from '../api.ts';
import { type Install, isNewer, OWN_INSTALL } from './installs.ts';

/** What a server says of its build. One that gives no `install` cannot hand its sessions over. */
export interface Peer {
  build?: string;
  install?: Install;
}

/**
 * The exceptions, whose parameters and results must never change. With them any build can look at a server and stop
 * it, and the agents of a server that outlives an upgrade keep their hooks.
 */
const FOR_ANY_BUILD: Method[] = [
  'hello',
  'server',
  'mayStopServer',
  'mayCallHost',
  'hook',
  'lendWorktree',
  'returnWorktree',
  'restart',
  // A command that is under way sees its work through an upgrade.
  'wait',
  'recall',
  'forget',
  'taskInput',
  'taskRead',
  'stopTasks',
];

const OTHER_BUILD = 'The running server is of another build of Spinney. Nothing was changed.';
const MOVE_OVER =
  'When its agents can be interrupted, run "spinney server stop". That keeps their work, and "spinney resume --all" starts them again.';
const RESTART = 'Move it to this build with "spinney server restart". Its sessions keep running.';
const START_AGAIN = 'Start this program again: reopen the UI, or have the agent reconnect to its MCP server.';

/** A server from before build ids takes no `hello` without the two numbers, and could then not be stopped on a host. */
export function hello(env: NodeJS.ProcessEnv): Params<'hello'> {
  const own = { pid: process.pid, pidNamespace: ownPidNamespace() };
  return { build: BUILD, env: env as Environment, process: own, protocol: 4, oldestProtocol: 1 };
}

export function mayCall(method: string, peersBuild: string | undefined): boolean {
  return peersBuild === BUILD || FOR_ANY_BUILD.includes(method as Method);
}

export function upgradedMeanwhile(): SpinneyError {
  const message = 'Spinney was upgraded while this program was running. Nothing was changed.';
  return new SpinneyError('upgraded', message, START_AGAIN);
}

/** Its install, if that is newer than ours. */
export function newerInstall({ install }: Peer): Install | undefined {
  return install && isNewer(install, OWN_INSTALL) ? install : undefined;
}

/** What a client says. If its own files have been replaced, stopping the server would not help. */
export function serverOfOtherBuild(server: Peer): SpinneyError {
  if (installedBuild() !== BUILD) return upgradedMeanwhile();
  const newer = newerInstall(server);
  if (!newer) return new SpinneyError('other-build', OTHER_BUILD, server.install ? RESTART : MOVE_OVER);
  // This copy has been put in the place of the newer one.
  if (installedBuild(newer.folder) === BUILD) return new SpinneyError('other-build', OTHER_BUILD, MOVE_OVER);
  const message = 'The running server is of a newer build of Spinney than this one. Nothing was changed.';
  const details = [`running: ${newer.build}, in ${newer.folder}`, `this one: ${BUILD}`];
  return new SpinneyError('other-build', message, 'Upgrade this copy of Spinney, then try again.', details);
}

/** What a server says to a client that does not check for itself. */
export function clientOfOtherBuild(): SpinneyError {
  const hint =
    'If Spinney was upgraded while this program was running, start the program again. Otherwise upgrade this copy.';
  return new SpinneyError('other-build', OTHER_BUILD, hint);
}
