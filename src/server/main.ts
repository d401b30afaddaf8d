import { dirname } from 'node:path';
import { reportOf } from '../base/errors.ts';
import { loadPart } from '../base/load-part.ts';
import type { Project } from '../base/project.ts';
import { SERVER_TITLE } from '../os/processes/process.ts';
import { newSocketPath, preparePrivateFolder } from '../os/socket-path.ts';
import { Candidate } from './process/election.ts';

// Clients send this when the socket is missing. Unhandled, it would end a server that is still starting.
process.on('SIGUSR2', () => {});

async function start(): Promise<void> {
  const project: Project = JSON.parse(process.argv[2] ?? '');
  process.title = `${SERVER_TITLE} ${project.root}`;
  const socket = newSocketPath();
  preparePrivateFolder(dirname(socket));
  const candidate = new Candidate(project.stateDir, socket);
  if (!(await candidate.claim())) return;
  // Only now, so that the servers which lose the election cost little.
  await loadPart<typeof import('./serve.ts')>('serve').serve(project, candidate);
}

start().catch((error: unknown) => {
  // Our stderr is the log, and the client that started us shows its last line.
  const { message, hint } = reportOf(error);
  console.error(`${message.split('\n')[0]} ${hint}`);
  process.exit(1);
});
