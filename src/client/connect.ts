import type { Project } from '../base/project.ts';
import { MachineClient } from './machine/machine-client.ts';
import { type GreetOptions, reachServer } from './project-server.ts';

export { connectIfRunning, runningServer, stopServer } from './project-server.ts';

/** Reaches the project's servers on this machine, and starts them as needed. */
export async function connect(
  project: Project,
  env: NodeJS.ProcessEnv,
  options: GreetOptions = {},
): Promise<MachineClient> {
  const first = await reachServer(project, env, options);
  return new MachineClient(first, project.stateDir, (signal) => reachServer(project, env, { ...options, signal }));
}
