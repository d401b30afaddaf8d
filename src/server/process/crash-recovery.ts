import { rmSync } from 'node:fs';
import { stat, utimes } from 'node:fs/promises';
import * as z from 'zod';
import type { Project } from '../../base/project.ts';
import { StateFile } from '../../base/state-file.ts';
import { bootOf, ownBoot, ownPidNamespace } from '../../os/processes/pid-namespace.ts';
import { birthOf } from '../../os/processes/process.ts';
import { HEARTBEAT_MS, heartbeatFile } from '../../protocol/connection/claim.ts';
import { clearStaleLocks, waitForOrphanedGit } from '../../worktree/recovery/git-leftovers.ts';
import type { Log } from './log.ts';

const schema = z.looseObject({
  server: z
    .object({ pid: z.int().min(2), birth: z.string(), pidNamespace: z.string().optional(), sinceMs: z.number() })
    .optional(),
});

/**
 * Takes over from the last server, and returns whether that was killed: one that leaves in order removes its record.
 * Call this before running any git. The record is replaced last, so that a kill in between loses nothing.
 */
export async function takeOverFromLastServer(project: Project, log: Log): Promise<boolean> {
  const path = heartbeatFile(project.stateDir);
  const file = await StateFile.open(path, { version: 1, schema });
  const last = file.data.server;
  const birth = last && birthOf(last.pid);
  // In a copy of a repository, the server on record may be the original's, and alive.
  const wasKilled = last !== undefined && birth !== last.birth;
  if (wasKilled) {
    const pidNamespace = ownPidNamespace();
    const isOurId = bootOf(last.birth) === ownBoot() && (last.pidNamespace ?? pidNamespace) === pidNamespace;
    // A server leads a process group, whose id is not reused while any of that group is left.
    const wasOutlived = isOurId && birth === undefined && (await waitForOrphanedGit(project, last.pid));
    // A lock that was taken well after its last heartbeat is someone else's.
    const untilMs = wasOutlived ? Date.now() : (await stat(path)).mtimeMs + 2 * HEARTBEAT_MS;
    for (const lock of await clearStaleLocks(project, last.sinceMs, untilMs))
      log.info(`removed the stale lock ${lock}`);
  }
  file.data.server = {
    pid: process.pid,
    birth: birthOf(process.pid) ?? '',
    pidNamespace: ownPidNamespace(),
    sinceMs: Date.now(),
  };
  await file.save().catch((error: unknown) => log.error('start-up', error));
  setInterval(() => utimes(path, new Date(), new Date()).catch(() => {}), HEARTBEAT_MS).unref();
  process.on('exit', () => {
    try {
      rmSync(path, { force: true });
    } catch (error) {
      // Thrown from here, it would call off the exit, and leave a server that no one can reach.
      log.error('leaving', error);
    }
  });
  return wasKilled;
}
