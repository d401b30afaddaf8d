import { reportOf, SpinneyError } from '../../base/errors.ts';
import type { Project } from '../../base/project.ts';
import { connectIfRunning, reachServer, runningServer, stopServer } from '../../client/project-server.ts';
import { restartServers } from '../../client/restart.ts';
import { findTerminalServer, hangUpOnPanes } from '../../client/terminal-server.ts';
import type { Results } from '../../protocol/api.ts';
import { type LiveClaim, logFile } from '../../protocol/connection/claim.ts';
import { OWN_INSTALL } from '../../protocol/connection/installs.ts';
import { type CommandSpec, hostOption, type OnHost } from '../command.ts';
import type { Invocation } from '../invocation.ts';
import { printNotice } from '../output.ts';

/** A server that dies as it is told to stop leaves its programs running, and the next one is told again. */
const MAX_STOPS = 3;

interface Status {
  running: boolean;
  pid: number | null;
  socket: string | null;
  log: string | null;
  terminalServer: NonNullable<Results['server']['terminalServer']> | null;
  /** Its process cannot be seen from here. */
  isDistant?: boolean;
}

/** Each resolves to whether there was a server to act on. */
interface Servers {
  status(): Promise<Status>;
  stop(): Promise<boolean>;
  restart(): Promise<boolean>;
}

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

/** It starts a project server only in place of one that has died and left its programs running. */
async function serverInCharge(project: Project): Promise<LiveClaim | undefined> {
  const claim = await runningServer(project);
  if (claim || !(await findTerminalServer(project.stateDir))) return claim;
  (await reachServer(project, process.env)).close();
  return runningServer(project);
}

function serversHere(project: Project): Servers {
  const { stateDir } = project;
  return {
    async status() {
      const [claim, found] = await Promise.all([runningServer(project), findTerminalServer(stateDir)]);
      const { pid = null, socket = null, isNear = true } = claim ?? {};
      const terminalServer = found ? { pid: found.pid, socket: found.socket } : null;
      return { running: !!claim, pid, socket, log: logFile(stateDir), terminalServer, isDistant: !isNear };
    },
    async stop() {
      let stops = 0;
      for (let isLeft = true; isLeft && stops < MAX_STOPS; stops++) {
        // One that cannot take over the programs, as after a downgrade, is stopped all the same.
        const claim = await serverInCharge(project).catch(() => runningServer(project));
        if (!claim) break;
        if (process.env.SPINNEY_SESSION_ID) await requireAllowed(stateDir);
        await stopServer(claim, stateDir);
        isLeft = (await findTerminalServer(stateDir)) !== undefined;
      }
      return (!process.env.SPINNEY_SESSION_ID && (await hangUpOnPanes(stateDir))) || stops > 0;
    },
    async restart() {
      if (!(await serverInCharge(project))) return false;
      const old = await reachServer(project, process.env);
      (await restartServers(old, project, process.env, { onNotice: printNotice })).close();
      return true;
    },
  };
}

function serversOn(invocation: Invocation, host: string): Servers {
  const ifRunning = <T>(answer: Promise<T>): Promise<T | undefined> =>
    answer.catch((error: unknown) => {
      // The relay says this too when it may start no server and finds none.
      if (reportOf(error).code === 'not-installed') return undefined;
      throw error;
    });
  const ask = (stop: boolean) => ifRunning(invocation.call('server', { stop }, { host }));
  return {
    async status() {
      const answer = await ask(false);
      return { running: !!answer, pid: null, socket: null, log: null, terminalServer: null, ...answer };
    },
    stop: async () => !!(await ask(true)),
    // The relay puts its own install in the place of ours.
    restart: async () =>
      (await ifRunning(invocation.call('restart', { install: { ...OWN_INSTALL } }, { host }))) === null,
  };
}

function describeStatus({ running, pid, socket, log, terminalServer, isDistant }: Status, on: string): string[] {
  const terminal = terminalServer ? [`Terminal server: process ${terminalServer.pid}, ${terminalServer.socket}`] : [];
  if (!running) return [`The project server${on} is not running, but its sessions are.`, ...terminal, `Log: ${log}`];
  const headline = `Running${on} as process ${pid}${isDistant ? ' of another PID namespace' : ''}`;
  return [headline, `Socket: ${socket}`, `Log: ${log}`, ...terminal];
}

/** `status` and `stop` work whatever build is running, and leave it as it is. */
export const server: CommandSpec<OnHost> = {
  usage: 'server <status|restart|stop>',
  summary: "show the servers' status, restart them with all sessions running, or stop the sessions and keep their work",
  example: 'spinney server status',
  options: [hostOption("act on this host's servers")],
  async run(invocation, { operands: [action], options: { host } }) {
    if (action !== 'status' && action !== 'restart' && action !== 'stop')
      throw new SpinneyError('usage', `"spinney server" cannot "${action}".`, 'Use "status", "restart" or "stop".');
    invocation.keepsBuild = host !== undefined && action !== 'restart';
    const servers = host === undefined ? serversHere((await invocation.locate()).project) : serversOn(invocation, host);
    const on = host === undefined ? '' : ` on ${host}`;
    const none = `No server is running${on || ' for this project'}.`;
    if (action === 'stop') {
      const stopped = await servers.stop();
      invocation.report({ stopped, host }, stopped ? `The server${on} has stopped. All worktrees are kept.` : none);
    } else if (action === 'restart') {
      const restarted = await servers.restart();
      const done = `The servers${on} have restarted. All sessions keep running.`;
      invocation.report({ restarted, host }, restarted ? done : none);
    } else {
      const status = await servers.status();
      const lines = status.running || status.terminalServer ? describeStatus(status, on) : [none];
      invocation.report({ ...status, isDistant: undefined, host }, ...lines);
    }
  },
};
