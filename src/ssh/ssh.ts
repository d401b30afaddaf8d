import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { SpinneyError } from '../base/errors.ts';
import { run } from '../os/run.ts';
import { preparePrivateFolder, privateFolderIn } from '../os/socket-path.ts';
import type { Host } from './host-list.ts';
import { RUN_IN_TERMINAL } from './scripts.ts';
import { hostTimeout } from './timeouts.ts';

/** A socket's path may have 104 bytes on macOS, and ssh adds 17 to ours while it binds. It also expands % and $. */
const USABLE_TMPDIR = /^\/[\w./+-]{0,50}$/;
const CONTROL_TIMEOUT_MS = 1000;
/** Linux refuses a single argument above 128 KiB, and ssh's command is one. */
const MAX_COMMAND_BYTES = 128_000;

/** All else is left to the user's config. */
const OPTIONS = {
  // The first call becomes the master, and replaces a socket that a dead one left.
  ControlMaster: 'auto',
  ControlPersist: '10m',
  // Patient, since plain sessions end with the master. A connection to a server notices a stall much sooner.
  ServerAliveInterval: 15,
  ServerAliveCountMax: 4,
  // Only for an ssh that outlives us. It counts the time that a jump host's question takes, and our own limit does not.
  ConnectTimeout: 120,
  // What a config sets up for the user's own logins.
  ClearAllForwardings: 'yes',
  ForwardX11: 'no',
  PermitLocalCommand: 'no',
  RemoteCommand: 'none',
  EscapeChar: 'none',
};

/** Two values of TMPDIR never share one, even where neither is usable. */
export function socketFor(subject: string, kind: string, env: NodeJS.ProcessEnv): string {
  // Whoever can reach a master's socket can run commands on its host.
  const folder = privateFolderIn(env.TMPDIR && USABLE_TMPDIR.test(env.TMPDIR) ? env.TMPDIR : '/tmp');
  preparePrivateFolder(folder);
  const hash = createHash('sha256').update(`${env.TMPDIR}\0${subject}`).digest('hex');
  return join(folder, `${hash.slice(0, 12)}.${kind}`);
}

/** Projects and hosts with the same destination share one master. */
export function masterSocket({ destination }: Pick<Host, 'destination'>, env: NodeJS.ProcessEnv): string {
  return socketFor(destination, 'ssh', env);
}

/** Tells one master from the next. Undefined if there is none. */
export function masterBirth(host: Host, env: NodeJS.ProcessEnv): number | undefined {
  return statSync(masterSocket(host, env), { throwIfNoEntry: false })?.mtimeMs;
}

/** As a format for printf, made only of characters that mean nothing between any shell's single quotes. */
function encode(text: string): string {
  const octal = (byte: number): string => `\\${byte.toString(8).padStart(3, '0')}`;
  return text.replace(/[^\w .,:;/=+@$"#&|<>(){}[\]*?~-]+/g, (run) => Array.from(Buffer.from(run), octal).join(''));
}

/** The x at each end keeps a first dash from printf, and a last newline from the shell. */
const DECODE = `for a do shift; a=$(printf "x\${a}x"); a=\${a#x}; set -- "$@" "\${a%x}"; done; a=$1; shift; eval "$a"`;

/**
 * ssh gives its command to the user's login shell, which may be fish or csh. This one reads the same in all of them,
 * and runs `script` in sh with `args` as its parameters. No shell ever reads those as code.
 */
export function remoteCommand(script: string, args: string[]): string {
  return ['exec /bin/sh -c', ...[DECODE, 'sh', ...[script, ...args].map(encode)].map((word) => `'${word}'`)].join(' ');
}

export function sshArguments(host: Host, env: NodeJS.ProcessEnv, flags: string[], command: string): string[] {
  const options = Object.entries(OPTIONS).map(([name, value]) => `-o${name}=${value}`);
  return [...flags, ...options, '-S', masterSocket(host, env), '--', host.destination, command];
}

/** Has the master take no more calls. It keeps the sessions that it has, and ends with the last of them. */
export async function retireMaster(host: Host, env: NodeJS.ProcessEnv): Promise<void> {
  const socket = masterSocket(host, env);
  const timeoutMs = hostTimeout(CONTROL_TIMEOUT_MS, env);
  await run(['ssh', '-O', 'stop', '-S', socket, '--', host.destination], { env, timeoutMs });
  await rm(socket, { force: true });
}

interface RemoteProgram {
  command: string[];
  /** Added to the login environment there. */
  variables: Record<string, string>;
  /** It is of use even in the home folder, should the host's folder have gone. */
  isShell: boolean;
}

/** The local command that runs a program in a terminal on a host. Should ssh have questions, it asks in that terminal. */
export function inTerminalOn(host: Host, env: NodeJS.ProcessEnv, program: RemoteProgram): string[] {
  const variables = Object.entries(program.variables).map(([name, value]) => `${name}=${value}`);
  const args = [host.path, program.isShell ? 'shell' : 'program', ...variables, '--', ...program.command];
  const command = remoteCommand(RUN_IN_TERMINAL, args);
  if (command.length > MAX_COMMAND_BYTES) {
    const message = `That prompt or command is too long for a plain session on ${host.name}.`;
    const hint = 'Put it in a file there and name the file, or start an isolated session.';
    throw new SpinneyError('too-long', message, hint);
  }
  return ['ssh', ...sshArguments(host, env, ['-tt', '-oLogLevel=ERROR'], command)];
}
