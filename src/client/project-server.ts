import type { ChildProcess, StdioOptions } from 'node:child_process';
import { closeSync, existsSync, mkdirSync, openSync, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { unbound } from '../base/environment.ts';
import { SpinneyError } from '../base/errors.ts';
import { BUILD, installedBuild, SERVER_FILE } from '../base/install.ts';
import type { Project } from '../base/project.ts';
import { isOfSandbox, TICKET_VARIABLE } from '../base/sandbox.ts';
import { nonEmptyLines } from '../base/text.ts';
import { withoutPrompts } from '../os/askpass.ts';
import { ownPidNamespace } from '../os/processes/pid-namespace.ts';
import { signal } from '../os/processes/process.ts';
import { newSocketPath, probeSocket } from '../os/socket-path.ts';
import { spawnServer } from '../os/spawn-server.ts';
import { hello } from '../protocol/connection/builds.ts';
import {
  type Claim,
  canSignal,
  type LiveClaim,
  latestClaim,
  logFile,
  SILENCE_MS,
  SOCKET_CHECK_MS,
} from '../protocol/connection/claim.ts';
import { type Install, isNewer, OWN_INSTALL } from '../protocol/connection/installs.ts';
import { readPanesAddress } from '../protocol/connection/panes-address.ts';
import { StreamClient } from './client.ts';
import { dial, LEAVE_SANDBOX } from './dial.ts';
import { findTerminalServer } from './terminal-server.ts';

const TIMEOUT_MS = 30_000;
const COMEBACK_MS = 5000;
const RETRY_MS = 15;
/** A server that is killed each time that it starts is probably out of memory. */
const MAX_STARTS = 10;
/** Each look at a server in another namespace starts a program. */
const DISTANT_RETRY_MS = 200;

export interface GreetOptions {
  isRelayed?: boolean;
  /** Gives up. */
  signal?: AbortSignal;
}

export async function runningServer(project: Project): Promise<LiveClaim | undefined> {
  return (await latestClaim(project.stateDir)).live;
}

/** Reaches the project's server, and starts one if there is none. Any number of clients may do this at once. */
export async function reachServer(
  project: Project,
  env: NodeJS.ProcessEnv,
  options: GreetOptions = {},
): Promise<StreamClient> {
  let deadline = Date.now() + TIMEOUT_MS;
  let started: ChildProcess | undefined;
  let starts = 0;
  while (Date.now() < deadline) {
    options.signal?.throwIfAborted();
    const claim = await runningServer(project);
    if (claim && !claim.isNear) {
      const client = await reachDistant(project.stateDir, claim, env);
      if (client) return client;
      deadline = Date.now() + TIMEOUT_MS;
      continue;
    }
    if (claim && !existsSync(claim.stateDir)) throw movedWhileRunning(claim);
    const client = claim && (await greet(claim, env, deadline, options));
    if (client) return client;
    // One that exits with 0 lost the election, to a server that may have left since. One that was killed has not failed.
    const isDue = !started || started.exitCode === 0 || (started.signalCode === 'SIGKILL' && starts < MAX_STARTS);
    if (!claim && !isDue && (started?.exitCode || started?.signalCode)) throw couldNotStart(project);
    if (!claim && isDue) {
      started = await startServer(project, env);
      starts++;
    }
    await delay(RETRY_MS);
  }
  const hint = `See ${logFile(project.stateDir)}. If it is stuck, "spinney server stop" ends it and keeps all work.`;
  throw new SpinneyError('no-server', 'The Spinney server is not answering.', hint);
}

/** For a caller that has no use for a new server. The connection lasts only as long as this one does. */
export async function connectIfRunning(
  stateDir: string,
  env: NodeJS.ProcessEnv,
  options: GreetOptions = {},
): Promise<StreamClient | undefined> {
  const { live } = await latestClaim(stateDir);
  return live && greet(live, env, Date.now() + TIMEOUT_MS, options);
}

/** Waits for the terminal server to replace a project server that has died, if it holds panes of the project. */
async function comesBack(stateDir: string): Promise<boolean> {
  for (const deadline = Date.now() + COMEBACK_MS; Date.now() < deadline; await delay(DISTANT_RETRY_MS)) {
    if ((await latestClaim(stateDir)).live) return true;
    if (!(await readPanesAddress(stateDir))) break;
  }
  return false;
}

/** Reaches a server whose process cannot be seen from here, or says why not. Undefined once it proves to be gone. */
async function reachDistant(
  stateDir: string,
  first: LiveClaim,
  env: NodeJS.ProcessEnv,
): Promise<StreamClient | undefined> {
  // Time for a deleted socket to be made again, or for a heartbeat to prove silent.
  const deadline = Date.now() + SOCKET_CHECK_MS + 1000 + (first.beatMs === undefined ? 0 : SILENCE_MS);
  for (let claim: LiveClaim | undefined = first; claim?.socket === first.socket; ) {
    // Where the repository is mounted under another name, the server would misread our paths.
    const client = claim.stateDir === stateDir && (await greet(claim, env, Date.now() + TIMEOUT_MS));
    if (client) return client;
    const hasBeaten = claim.beatMs !== undefined && claim.beatMs !== first.beatMs;
    if (hasBeaten || Date.now() > deadline) {
      throw new SpinneyError(
        'out-of-reach',
        "This project's server is running, but a sandbox, a container or another machine puts it out of reach. Nothing was changed.",
        `Run the command where that server was started. There, its state is in ${claim.stateDir}.`,
      );
    }
    await delay(DISTANT_RETRY_MS);
    claim = (await latestClaim(stateDir)).live;
  }
  return undefined;
}

function movedWhileRunning({ stateDir }: Claim): SpinneyError {
  const message = `This repository was moved while its server was running. The server looks for it at ${dirname(stateDir)}.`;
  const hint = 'Move it back, or end the sessions and keep their work: spinney server stop';
  return new SpinneyError('moved', message, hint);
}

/** Undefined if the server is not listening yet, or is just leaving. */
async function greet(
  claim: LiveClaim,
  env: NodeJS.ProcessEnv,
  deadline: number,
  { isRelayed, signal: givenUp }: GreetOptions = {},
): Promise<StreamClient | undefined> {
  const stream = await dial(claim.socket, !!env[TICKET_VARIABLE]);
  if (!stream) {
    // Asks it to make its socket again, in case that was deleted.
    if (claim.isNear && !existsSync(claim.socket)) signal(claim.pid, 'SIGUSR2');
    return undefined;
  }
  const giveUp = (): void => void stream.destroy();
  const timer = setTimeout(giveUp, deadline - Date.now());
  givenUp?.addEventListener('abort', giveUp);
  try {
    const client = new StreamClient(stream);
    client.server = await client.call('hello', { ...hello(env), isRelayed });
    return client;
  } catch (error) {
    stream.destroy();
    if (error instanceof SpinneyError && error.code !== 'server-gone') throw error;
    return undefined;
  } finally {
    clearTimeout(timer);
    givenUp?.removeEventListener('abort', giveUp);
  }
}

/** By signal, so that it works on a server of any build or one that is stuck. From another namespace it has to ask. */
export async function stopServer(claim: LiveClaim, stateDir = claim.stateDir): Promise<void> {
  const isNear = canSignal(claim);
  if (isNear) {
    signal(claim.pid, 'SIGINT');
    signal(claim.pid, 'SIGCONT');
  } else {
    const client = await reachDistant(stateDir, claim, process.env);
    await client?.call('server', { stop: true }).finally(() => client.close());
  }
  const remains = async (): Promise<boolean> =>
    isNear ? canSignal(claim) : (await latestClaim(stateDir)).live?.socket === claim.socket;
  for (const deadline = Date.now() + TIMEOUT_MS; await remains(); await delay(isNear ? RETRY_MS : DISTANT_RETRY_MS)) {
    if (Date.now() < deadline) continue;
    throw new SpinneyError(
      'server-busy',
      'The server is still finishing an operation, and will leave when that ends.',
      `To end it now, run "kill -9 ${claim.pid}"${isNear ? '' : ' where it was started, not here'}. The next server recovers what it was doing.`,
    );
  }
}

/** On Linux no variable tells, and with the network allowed it forbids no socket either. */
async function isUnderCodex(): Promise<boolean> {
  return (await readFile('/proc/1/cmdline', 'utf8').catch(() => '')).includes('codex-linux-sandbox');
}

/** A server in a sandbox would confine all its sessions, and die with the command that started it. */
async function requireFitPlace(env: NodeJS.ProcessEnv): Promise<void> {
  if (isOfSandbox(env) || (await isUnderCodex()) || (await probeSocket(newSocketPath())) === 'EPERM') {
    const message = 'No Spinney server is running for this project, and none is started from inside a sandbox.';
    throw new SpinneyError('no-server', message, LEAVE_SANDBOX);
  }
  if (ownPidNamespace()) return;
  throw new SpinneyError(
    'no-server',
    'No Spinney server is running for this project, and none can start where /proc does not show its own processes.',
    'Run the command outside this sandbox or container, or mount a /proc of its own there.',
  );
}

/** A project server works only with a terminal server of its own build, and it takes a restart to change that. */
async function installToStart(stateDir: string): Promise<Install> {
  const { install } = (await findTerminalServer(stateDir)) ?? {};
  const onDisk = install && existsSync(install.node) && installedBuild(install.folder);
  if (!install || !onDisk || install.build === BUILD) return OWN_INSTALL;
  // Ours would refuse a newer one, so whatever has been installed in its place is the better bet.
  return onDisk === install.build || isNewer(install, OWN_INSTALL) ? install : OWN_INSTALL;
}

/** Undefined if another has been started meanwhile. */
async function startServer(project: Project, env: NodeJS.ProcessEnv): Promise<ChildProcess | undefined> {
  try {
    await requireFitPlace(env);
  } catch (error) {
    if (await comesBack(project.stateDir)) return undefined;
    throw error;
  }
  const { node, folder } = await installToStart(project.stateDir);
  mkdirSync(project.stateDir, { recursive: true, mode: 0o700 });
  const log = openSync(logFile(project.stateDir), 'a', 0o600);
  const options = { node, env: withoutPrompts(unbound(env)), stdio: ['ignore', 'ignore', log] satisfies StdioOptions };
  const server = spawnServer([`${folder}/${SERVER_FILE}`, JSON.stringify(project)], options);
  closeSync(log);
  return server;
}

function couldNotStart(project: Project): SpinneyError {
  const log = logFile(project.stateDir);
  const lastWords = nonEmptyLines(readFileSync(log, 'utf8')).slice(-1);
  return new SpinneyError('no-server', 'The Spinney server could not start.', `Its log is ${log}.`, lastWords);
}
