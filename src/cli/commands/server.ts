import { reportOf, SpinneyError } from '../../base/errors.ts';
import { connectIfRunning, runningServer, stopServer } from '../../client/connect.ts';
import { logFile } from '../../protocol/connection/claim.ts';
import { type CommandSpec, hostOption, type OnHost } from '../command.ts';
import type { Invocation } from '../invocation.ts';

/** Only a plain refusal counts. A server that cannot answer can still be stopped. */
async function requireAllowed(stateDir: string): Promise<void> {
  const client = await connectIfRunning(stateDir, process.env).catch(() => undefined);
  try {
    await client?.call('mayStopServer', {});
  } catch (error) {
    if (reportOf(error).code === 'not-for-agents') throw error;
  } finally {
    client?.close();
  }
}

/** With `isDistant`, its process cannot be seen from here. */
type Status = { running: boolean; pid: number | null; socket: string | null; log: string | null; isDistant?: boolean };

async function askHere(invocation: Invocation, stop: boolean): Promise<Status> {
  const { project } = await invocation.locate();
  const claim = await runningServer(project);
  if (claim && stop && process.env.SPINNEY_SESSION_ID) await requireAllowed(project.stateDir);
  if (claim && stop) await stopServer(claim, project.stateDir);
  const { pid = null, socket = null, isNear = true } = claim ?? {};
  return { running: !!claim, pid, socket, log: logFile(project.stateDir), isDistant: !isNear };
}

async function askHost(invocation: Invocation, host: string, stop: boolean): Promise<Status> {
  try {
    return { running: true, ...(await invocation.call('server', { stop }, { host })) };
  } catch (error) {
    // The relay says this too when it may start no server and finds none.
    if (reportOf(error).code !== 'not-installed') throw error;
    return { running: false, pid: null, socket: null, log: null };
  }
}

/** On this machine, neither action starts a server, and both work whatever build is running. */
export const server: CommandSpec<OnHost> = {
  usage: 'server <status|stop>',
  summary: "show the server's status, or stop it and its sessions (their work is kept)",
  example: 'spinney server status',
  options: [hostOption("act on this host's server")],
  async run(invocation, { operands: [action], options: { host } }) {
    if (action !== 'status' && action !== 'stop')
      throw new SpinneyError('usage', `"spinney server" cannot "${action}".`, 'Use "status" or "stop".');
    const stop = action === 'stop';
    const asking = host === undefined ? askHere(invocation, stop) : askHost(invocation, host, stop);
    const { isDistant, ...status } = await asking;
    const result = { ...(stop ? { stopped: status.running } : status), host };
    const on = host === undefined ? '' : ` on ${host}`;
    if (!status.running) return invocation.report(result, `No server is running${on || ' for this project'}.`);
    if (stop) return invocation.report(result, `The server${on} has stopped. All worktrees are kept.`);
    const headline = `Running${on} as process ${status.pid}${isDistant ? ' of another PID namespace' : ''}`;
    invocation.report(result, headline, `Socket: ${status.socket}`, `Log: ${status.log}`);
  },
};
