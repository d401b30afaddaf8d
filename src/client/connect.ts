import { reportOf } from '../base/errors.ts';
import { BUILD } from '../base/install.ts';
import type { Project } from '../base/project.ts';
import type { StreamClient } from './client.ts';
import { MachineClient } from './machine/machine-client.ts';
import { reachServer } from './project-server.ts';
import { isOutdated, type RestartOptions, restartServers } from './restart.ts';

export interface ConnectOptions extends RestartOptions {
  /** Servers of an older build are left as they are. */
  keepsBuild?: boolean;
}

/** Reaches the project's servers on this machine. It starts them if need be, and moves older ones to our build. */
export async function connect(
  project: Project,
  env: NodeJS.ProcessEnv,
  options: ConnectOptions = {},
): Promise<MachineClient> {
  let first = await reachServer(project, env, options);
  if (!options.keepsBuild && isOutdated(first.server)) first = await upgrade(first, project, env, options);
  return new MachineClient(first, project.stateDir, (signal) => reachServer(project, env, { ...options, signal }));
}

async function upgrade(
  old: StreamClient,
  project: Project,
  env: NodeJS.ProcessEnv,
  options: RestartOptions,
): Promise<StreamClient> {
  try {
    const client = await restartServers(old, project, env, options);
    const text = `Moved the servers from Spinney ${old.server.build} to ${BUILD}. All sessions keep running.`;
    options.onNotice?.({ level: 'info', text });
    return client;
  } catch (error) {
    // It did not ask for a restart, so it is told of the builds instead, by its first call.
    if (reportOf(error).code === 'not-for-agents') return reachServer(project, env, options);
    throw error;
  }
}
