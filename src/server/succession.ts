import { rmSync } from 'node:fs';
import { stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { birthOf } from '../base/processes.ts';
import type { Project } from '../base/project.ts';
import { StateFile } from '../base/state-file.ts';
import { clearStaleLocks, outlastGit } from '../worktree/git-leftovers.ts';
import type { Log } from './log.ts';

/** How often a server touches its record. A lock that was taken well after the last touch is someone else's. */
const TOUCH_EVERY_MS = 15_000;

const schema = z.looseObject({
  server: z.object({ pid: z.int().min(2), birth: z.string(), sinceMs: z.number() }).optional(),
});

/**
 * Takes over from the last server, and returns whether that was killed: one that leaves in order removes its record.
 * Call this before running any git. The record is replaced last, so that a kill in between loses nothing.
 */
export async function succeedLastServer(project: Project, log: Log): Promise<boolean> {
  const path = join(project.stateDir, 'running.json');
  const file = await StateFile.open(path, { version: 1, schema });
  const last = file.data.server;
  const birth = last && birthOf(last.pid);
  // In a copy of a repository, the server on record may be the original's, and alive.
  const wasKilled = last !== undefined && birth !== last.birth;
  if (wasKilled) {
    // A server leads a process group, whose id is not reused while any of that group is left.
    const wasOutlived = birth === undefined && (await outlastGit(project, last.pid));
    const untilMs = wasOutlived ? Date.now() : (await stat(path)).mtimeMs + 2 * TOUCH_EVERY_MS;
    for (const lock of await clearStaleLocks(project, last.sinceMs, untilMs))
      log.info(`removed the stale lock ${lock}`);
  }
  file.data.server = { pid: process.pid, birth: birthOf(process.pid) ?? '', sinceMs: Date.now() };
  await file.save().catch((error: unknown) => log.error('start-up', error));
  setInterval(() => utimes(path, new Date(), new Date()).catch(() => {}), TOUCH_EVERY_MS).unref();
  process.on('exit', () => rmSync(path, { force: true }));
  return wasKilled;
}
