import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, mkdirSync, openSync, readFileSync } from 'node:fs';
import { createConnection } from 'node:net';
import { dirname } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { type Environment, unbound } from '../base/environment.ts';
import { errnoOf, SpinneyError } from '../base/errors.ts';
import { SERVER_SCRIPT } from '../base/install.ts';
import { signal } from '../base/processes.ts';
import type { Project } from '../base/project.ts';
import { nonEmptyLines } from '../base/text.ts';
import { SERVER_FLAGS } from '../base/v8-flags.ts';
import { type Claim, isAlive, latestClaim, logFile } from '../protocol/claim.ts';
import { OLDEST_PROTOCOL, PROTOCOL } from '../protocol/wire.ts';
import { Client } from './client.ts';

const PATIENCE_MS = 30_000;
const RETRY_MS = 15;

export async function runningServer(project: Project): Promise<Claim | undefined> {
  return (await latestClaim(project.stateDir)).live;
}

/** Reaches the project's server, and starts one if there is none. Any number of clients may do this at once. */
export async function connect(project: Project, env: NodeJS.ProcessEnv): Promise<Client> {
  const deadline = Date.now() + PATIENCE_MS;
  let started: ChildProcess | undefined;
  while (Date.now() < deadline) {
    const claim = await runningServer(project);
    if (claim && !existsSync(claim.stateDir)) throw movedWhileRunning(claim);
    const client = claim && (await greet(claim, env, deadline));
    if (client) return client;
    if (!claim && (started?.exitCode || started?.signalCode)) throw couldNotStart(project);
    // One that exits with 0 lost the election, to a server that may have left since.
    if (!claim && (!started || started.exitCode === 0)) started = startServer(project, env);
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
  return live && greet(live, env, Date.now() + PATIENCE_MS);
}

function movedWhileRunning({ stateDir }: Claim): SpinneyError {
  return new SpinneyError(
    'moved',
    `This repository was moved while its server was running. The server looks for it at ${dirname(stateDir)}.`,
    'Move it back, or end the sessions and keep their work: spinney server stop',
  );
}

function couldNotStart(project: Project): SpinneyError {
  const log = logFile(project.stateDir);
  const lastWords = nonEmptyLines(readFileSync(log, 'utf8')).slice(-1);
  return new SpinneyError('no-server', 'The Spinney server could not start.', `Its log is ${log}.`, lastWords);
}

/** Undefined if the server is not listening yet, or is just leaving. */
async function greet(claim: Claim, env: NodeJS.ProcessEnv, deadline: number): Promise<Client | undefined> {
  const socket = createConnection(claim.socket);
  const timer = setTimeout(() => socket.destroy(new Error('No answer.')), deadline - Date.now());
  try {
    await once(socket, 'connect');
    const client = new Client(socket);
    await client.call('hello', { protocol: PROTOCOL, oldestProtocol: OLDEST_PROTOCOL, env: env as Environment });
    return client;
  } catch (error) {
    socket.destroy();
    if (error instanceof SpinneyError && error.code !== 'server-gone') throw error;
    // Asks it to make its socket again, in case that was deleted.
    if (errnoOf(error) === 'ENOENT') signal(claim.pid, 'SIGUSR2');
    return undefined;
  } finally {
    clearTimeout(timer);
  }
}

function startServer(project: Project, env: NodeJS.ProcessEnv): ChildProcess {
  mkdirSync(project.stateDir, { recursive: true, mode: 0o700 });
  const log = openSync(logFile(project.stateDir), 'a', 0o600);
  // In a Unix session of its own, so that closing the terminal does not reach it.
  const server = spawn(process.execPath, [...SERVER_FLAGS, SERVER_SCRIPT, JSON.stringify(project)], {
    cwd: '/',
    env: unbound(env),
    detached: true,
    stdio: ['ignore', 'ignore', log],
  });
  closeSync(log);
  server.unref();
  return server;
}

/** By signal, not by a call, so that it works on a server of any version. */
export async function stopServer(claim: Claim): Promise<void> {
  signal(claim.pid, 'SIGTERM');
  signal(claim.pid, 'SIGCONT');
  for (const deadline = Date.now() + PATIENCE_MS; isAlive(claim); await delay(RETRY_MS)) {
    if (Date.now() < deadline) continue;
    throw new SpinneyError(
      'server-busy',
      'The server is still finishing an operation, and will leave when that ends.',
      `To end it now, run "kill -9 ${claim.pid}". The next server recovers what it was doing.`,
    );
  }
}
