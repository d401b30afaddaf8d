import { reportOf, SpinneyError } from '../../base/errors.ts';
import { connectIfRunning, runningServer, stopServer } from '../../client/connect.ts';
import { logFile } from '../../protocol/connection/claim.ts';
import { type CommandSpec, hostOption, type OnHost } from '../command.ts';
import type { Invocation } from '../invocation.ts';

const NOT_RUNNING = 'No server is running for this project.';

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

async function onHost(invocation: Invocation, host: string, stop: boolean): Promise<void> {
  const found = await invocation.call('server', { stop }, { host }).catch((error: unknown) => {
    // The relay says this too when it may start no server and finds none.
    if (reportOf(error).code !== 'not-installed') throw error;
  });
  const none = `No server is running on ${host}.`;
  if (stop) {
    const said = found ? `The server on ${host} has stopped. All worktrees are kept.` : none;
    return invocation.report({ stopped: !!found, host }, said);
  }
  invocation.report(
    { running: !!found, pid: null, socket: null, log: null, ...found, host },
    ...(found
      ? [`Running on ${host} as process ${found.pid}`, `Socket: ${found.socket}`, `Log: ${found.log}`]
      : [none]),
  );
}

/** On this machine, neither action starts a server, and both work whatever build is running. */
export const server: CommandSpec<OnHost> = {
  usage: 'server <status|stop>',
  summary: "show the server's status, or stop it and its sessions (their work is kept)",
  example: 'spinney server status',
  options: [hostOption("act on this host's server")],
  async run(invocation, { operands: [action], options: { host } }) {
    if (action !== 'status' && action !== 'stop') {
      throw new SpinneyError('usage', `"spinney server" cannot "${action}".`, 'Use "status" or "stop".');
    }
    if (host !== undefined) return onHost(invocation, host, action === 'stop');
    const { project } = await invocation.locate();
    const claim = await runningServer(project);
    if (action === 'stop') {
      if (claim && process.env.SPINNEY_SESSION_ID) await requireAllowed(project.stateDir);
      if (claim) await stopServer(claim, project.stateDir);
      return invocation.report(
        { stopped: !!claim },
        claim ? 'The server has stopped. All worktrees are kept.' : NOT_RUNNING,
      );
    }
    const log = logFile(project.stateDir);
    const where = claim && !claim.isNear ? ' of another PID namespace' : '';
    invocation.report(
      { running: !!claim, pid: claim?.pid ?? null, socket: claim?.socket ?? null, log },
      ...(claim
        ? [`Running as process ${claim.pid}${where}`, `Socket: ${claim.socket}`, `Log: ${log}`]
        : [NOT_RUNNING]),
    );
  },
};
