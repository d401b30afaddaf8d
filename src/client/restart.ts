import { once } from 'node:events';
import { reportOf, SpinneyError } from '../base/errors.ts';
import { BUILD, installedBuild } from '../base/install.ts';
import type { Project } from '../base/project.ts';
import type { Events } from '../protocol/api.ts';
import { newerInstall, type Peer, serverOfOtherBuild } from '../protocol/connection/builds.ts';
import { isNewer, OWN_INSTALL } from '../protocol/connection/installs.ts';
import type { StreamClient } from './client.ts';
import { type GreetOptions, reachServer } from './project-server.ts';

/** The servers give up after 30 s by themselves, so this is for one that is frozen. */
const TIMEOUT_MS = 45_000;
/** A server may die meanwhile, or another client may start one of its own build. */
const MAX_ATTEMPTS = 3;

export interface RestartOptions extends GreetOptions {
  onNotice?(notice: Events['notice']): void;
}

/** A process whose files have been replaced can no longer offer its own build. */
export function isOutdated({ install }: Peer): boolean {
  return !!install && isNewer(OWN_INSTALL, install) && installedBuild() === BUILD;
}

/** Resolves when the server has left, to whether it said that it was replaced. */
async function askToRestart(client: StreamClient, { onNotice = () => {} }: RestartOptions): Promise<boolean> {
  let isReplaced = false;
  client.on('notice', onNotice).on('restarted', () => {
    isReplaced = true;
  });
  const hint = 'Its sessions keep running. See "spinney server status", then try again.';
  const late = new SpinneyError('server-busy', 'The server has not answered the request to restart.', hint);
  const timer = setTimeout(() => client.stream.destroy(late), TIMEOUT_MS);
  try {
    const left = once(client, 'close');
    await client.call('restart', { install: { ...OWN_INSTALL } }).catch((error: unknown) => {
      if (reportOf(error).code !== 'server-gone') throw error;
    });
    await left;
    if (client.stream.errored === late) throw late;
    return isReplaced;
  } finally {
    clearTimeout(timer);
    client.close();
  }
}

/** Moves the servers to our build, with all programs running. Returns a connection to the new project server. */
export async function restartServers(
  first: StreamClient,
  project: Project,
  env: NodeJS.ProcessEnv,
  options: RestartOptions,
): Promise<StreamClient> {
  let client = first;
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    if (!client.server.install || newerInstall(client.server)) {
      client.close();
      throw serverOfOtherBuild(client.server);
    }
    const { build } = client.server;
    const isReplaced = await askToRestart(client, options);
    client = await reachServer(project, env, options);
    if (client.server.build === BUILD && (isReplaced || build !== BUILD)) return client;
  }
  client.close();
  const hint = 'Its sessions keep running. See the log that "spinney server status" names, then try again.';
  throw new SpinneyError('restart-failed', 'The server did not come back as this build of Spinney.', hint);
}
