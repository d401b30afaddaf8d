import type { ChildProcess } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { SpinneyError } from '../base/errors.ts';
import type { Project } from '../base/project.ts';
import { TICKET_VARIABLE } from '../base/sandbox.ts';
import { signal } from '../os/processes/process.ts';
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
import { type Client, StreamClient } from './client.ts';
import { dial } from './dial.ts';
import { couldNotStart, startServer } from './start-server.ts';

const TIMEOUT_MS = 30_000;
const RETRY_MS = 15;
/** Each look at a server in another namespace starts a program. */
const DISTANT_RETRY_MS = 200;

export async function runningServer(project: Project): Promise<LiveClaim | undefined> {
  return (await latestClaim(project.stateDir)).live;
}

/** Reaches the project's server, and starts one if there is none. Any number of clients may do this at once. */
export async function connect(project: Project, env: NodeJS.ProcessEnv): Promise<Client> {
  let deadline = Date.now() + TIMEOUT_MS;
  let started: ChildProcess | undefined;
  while (Date.now() < deadline) {
    const claim = await runningServer(project);
    if (claim && !claim.isNear) {
      const client = await reachDistant(project.stateDir, claim, env);
      if (client) return client;
      deadline = Date.now() + TIMEOUT_MS;
      continue;
    }
    if (claim && !existsSync(claim.stateDir)) throw movedWhileRunning(claim);
    const client = claim && (await greet(claim, env, deadline));
    if (client) return client;
    if (!claim && (started?.exitCode || started?.signalCode)) throw couldNotStart(project);
    // One that exits with 0 lost the election, to a server that may have left since.
    if (!claim && (!started || started.exitCode === 0)) started = await startServer(project, env);
    await delay(RETRY_MS);
  }
  throw new SpinneyError(
    'no-server',
    'The Spinney server is not answering.',
    `See ${logFile(project.stateDir)}. If it is stuck, "spinney server stop" ends it and keeps all work.`,
  );
}

/** For a caller that has no use for a new server. */
export async function connectIfRunning(stateDir: string, env: NodeJS.ProcessEnv): Promise<Client | undefined> {
  const { live } = await latestClaim(stateDir);
  return live && greet(live, env, Date.now() + TIMEOUT_MS);
}

/** Reaches a server whose process cannot be seen from here, or says why not. Undefined once it proves to be gone. */
async function reachDistant(stateDir: string, first: LiveClaim, env: NodeJS.ProcessEnv): Promise<Client | undefined> {
  // Time for a deleted socket to be made again, or for a heartbeat to prove silent.
  const deadline = Date.now() + SOCKET_CHECK_MS + 1000 + (first.beatMs === undefined ? 0 : SILENCE_MS);
  for (let claim: LiveClaim | undefined = first; claim?.socket === first.socket; ) {
    // Where the repository is mounted under another name, the server would misread our paths.
    const client = claim.stateDir === stateDir && (await greet(claim, env, Date.now() + TIMEOUT_MS));
    if (client) return client;
    const hasBeaten = claim.beatMs !== undefined && claim.beatMs !== first.beatMs;
    if (hasBeaten || Date.now() > deadline) throw outOfReach(claim);
    await delay(DISTANT_RETRY_MS);
    claim = (await latestClaim(stateDir)).live;
  }
  return undefined;
}

function outOfReach({ stateDir }: Claim): SpinneyError {
  return new SpinneyError(
    'out-of-reach',
    "This project's server is running, but a sandbox, a container or another machine puts it out of reach. Nothing was changed.",
    `Run the command where that server was started. There, its state is in ${stateDir}.`,
  );
}

function movedWhileRunning({ stateDir }: Claim): SpinneyError {
  return new SpinneyError(
    'moved',
    `This repository was moved while its server was running. The server looks for it at ${dirname(stateDir)}.`,
    'Move it back, or end the sessions and keep their work: spinney server stop',
  );
}

/** Undefined if the server is not listening yet, or is just leaving. */
async function greet(claim: LiveClaim, env: NodeJS.ProcessEnv, deadline: number): Promise<Client | undefined> {
  const stream = await dial(claim.socket, !!env[TICKET_VARIABLE]);
  if (!stream) {
    // Asks it to make its socket again, in case that was deleted.
    if (claim.isNear && !existsSync(claim.socket)) signal(claim.pid, 'SIGUSR2');
    return undefined;
  }
  const timer = setTimeout(() => stream.destroy(), deadline - Date.now());
  try {
    const client = new StreamClient(stream);
    client.serverBuild = (await client.call('hello', hello(env))).build;
    return client;
  } catch (error) {
    stream.destroy();
    if (error instanceof SpinneyError && error.code !== 'server-gone') throw error;
    return undefined;
  } finally {
    clearTimeout(timer);
  }
}

/** By signal, so that it works on a server of any build or one that is stuck. From another namespace it has to ask. */
export async function stopServer(claim: LiveClaim, stateDir = claim.stateDir): Promise<void> {
  const isNear = canSignal(claim);
  if (isNear) {
    signal(claim.pid, 'SIGTERM');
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
