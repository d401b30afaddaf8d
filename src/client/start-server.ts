import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, mkdirSync, openSync, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { unbound } from '../base/environment.ts';
import { SpinneyError } from '../base/errors.ts';
import { SERVER_SCRIPT } from '../base/install.ts';
import type { Project } from '../base/project.ts';
import { isOfSandbox } from '../base/sandbox.ts';
import { nonEmptyLines } from '../base/text.ts';
import { SERVER_FLAGS } from '../base/v8-flags.ts';
import { withoutPrompts } from '../os/askpass.ts';
import { ownPidNamespace } from '../os/processes/pid-namespace.ts';
import { newSocketPath, probeSocket } from '../os/socket-path.ts';
import { logFile } from '../protocol/connection/claim.ts';
import { LEAVE_SANDBOX } from './dial.ts';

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

export async function startServer(project: Project, env: NodeJS.ProcessEnv): Promise<ChildProcess> {
  await requireFitPlace(env);
  mkdirSync(project.stateDir, { recursive: true, mode: 0o700 });
  const log = openSync(logFile(project.stateDir), 'a', 0o600);
  // In a Unix session of its own, so that closing the terminal does not reach it.
  const server = spawn(process.execPath, [...SERVER_FLAGS, SERVER_SCRIPT, JSON.stringify(project)], {
    cwd: '/',
    env: withoutPrompts(unbound(env)),
    detached: true,
    stdio: ['ignore', 'ignore', log],
  });
  closeSync(log);
  server.unref();
  return server;
}

export function couldNotStart(project: Project): SpinneyError {
  const log = logFile(project.stateDir);
  const lastWords = nonEmptyLines(readFileSync(log, 'utf8')).slice(-1);
  return new SpinneyError('no-server', 'The Spinney server could not start.', `Its log is ${log}.`, lastWords);
}
