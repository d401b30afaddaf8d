import type { Project } from '../base/project.ts';
import { claimProject } from './election.ts';

// Clients send this when the socket is missing. Unhandled, it would end a server that is still starting.
process.on('SIGUSR2', () => {});

const project: Project = JSON.parse(process.argv[2] ?? '');
const claim = await claimProject(project.stateDir);
if (claim) {
  // Only now, so that the servers which lose the election cost little.
  const { serve } = await import('./serve.ts');
  await serve(project, claim.socket);
}
