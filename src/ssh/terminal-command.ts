import { SpinneyError } from '../base/errors.ts';
import type { Host } from './host-list.ts';
import { RUN_IN_TERMINAL } from './scripts.ts';
import { remoteCommand, sshArguments } from './ssh.ts';

/** Linux refuses a single argument above 128 KiB, and ssh's command is one. */
const MAX_COMMAND_BYTES = 128_000;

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
    throw new SpinneyError(
      'too-long',
      `That prompt or command is too long for a plain session on ${host.name}.`,
      'Put it in a file there and name the file, or start an isolated session.',
    );
  }
  return ['ssh', ...sshArguments(host, env, ['-tt', '-oLogLevel=ERROR'], command)];
}
