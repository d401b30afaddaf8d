import { closeSync } from 'node:fs';
import { dirname } from 'node:path';
import { reportOf } from '../base/errors.ts';
import { loadPart } from '../base/load-part.ts';
import type { Project } from '../base/project.ts';
import { SERVER_TITLE } from '../os/processes/process.ts';
import { newSocketPath, preparePrivateFolder } from '../os/socket-path.ts';
import { TRY_OUT } from '../protocol/terminal-server.ts';
import { Candidate } from './process/election.ts';

// Clients send this when the socket is missing. Unhandled, it would end a server that is still starting.
process.on('SIGUSR2', () => {});

/** A server that is still starting has sessions to end too. */
const stopSignal = new Promise<NodeJS.Signals>((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));

async function start(): Promise<void> {
  const load = (): typeof import('./serve.ts') => loadPart('serve');
  if (process.argv[2] === TRY_OUT && load()) return void console.log(TRY_OUT);
  const project: Project = JSON.parse(process.argv[2] ?? '');
  // A terminal server puts /dev/null in the place of its ptys. All that we start would inherit those.
  for (const fd of process.argv.slice(3)) closeSync(Number(fd));
  process.title = `${SERVER_TITLE} ${project.root}`;
  const socket = newSocketPath();
  preparePrivateFolder(dirname(socket));
  const candidate = new Candidate(project.stateDir, socket);
  if (!(await candidate.claim())) return;
  // Only now, so that the servers which lose the election cost little.
  await load().serve(project, candidate, stopSignal);
}

start().catch((error: unknown) => {
  // Our stderr is the log, and the client that started us shows its last line.
  const { message, hint } = reportOf(error);
  console.error(`${message.split('\n')[0]} ${hint}`);
  process.exit(1);
});
