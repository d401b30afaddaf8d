import { rmSync } from 'node:fs';
import { stat, utimes } from 'node:fs/promises';
import * as z from 'zod';
import type { Project } from '../../base/project.ts';
import { StateFile } from '../../base/state-file.ts';
import { ownPidNamespace } from '../../os/processes/pid-namespace.ts';
import { birthOf, bootOf, ownBoot } from '../../os/processes/process.ts';
import { HEARTBEAT_MS, heartbeatFile } from '../../protocol/connection/claim.ts';
import { rollBackCreation } from '../../worktree/create/create.ts';
import { clearStaleLocks, waitForOrphanedGit } from '../../worktree/recovery/git-leftovers.ts';
import { migrateWorktrees } from '../../worktree/recovery/migrate.ts';
import { recoverWorktrees, settleRemoval } from '../../worktree/recovery/recover.ts';
import { repairWorktrees } from '../../worktree/recovery/repair.ts';
import type { Repository } from '../../worktree/repository.ts';
import { WorktreeStore } from '../../worktree/store/worktree-store.ts';
import { deleteAgentFiles } from '../agents/prepare.ts';
import { endAbandonedCheck } from '../checks/check-runner.ts';
import { openRepository } from '../rpc/caller.ts';
import { createServices, type Services } from '../services.ts';
import { giveStoppedSession } from '../sessions/lifecycle.ts';
import type { Session } from '../sessions/session.ts';
import { Sessions } from '../sessions/sessions.ts';
import type { Health } from './health.ts';
import { Lock } from './lock.ts';
import type { Log } from './log.ts';

const lastServer = z.looseObject({
  server: z
    .object({ pid: z.int().min(2), birth: z.string(), pidNamespace: z.string().optional(), sinceMs: z.number() })
    .optional(),
});

/** Loads the stored state and brings it into line with the repository, however the last server ended. */
export async function startUp(project: Project, health: Health, log: Log): Promise<Services> {
  const repository = openRepository(project, await WorktreeStore.load(project), process.env);
  const lock: Lock = new Lock(async () => {
    await health.requireInPlace();
    if (!health.isFull) await settleUnfinished(repository, sessions, lock, log);
  });
  const sessions = await Sessions.load(project.stateDir, repository.store, lock);
  sessions.on('forgotten', (id) => deleteAgentFiles(project, id).catch((error) => log.error('tidying', error)));
  const services = createServices(repository, sessions, lock, log);
  const { shared, housekeeping, lifecycle } = services;

  await recover(services);
  await shared.look();
  await housekeeping.start(health);

  sessions.on('exit', (session, code) =>
    lifecycle.afterExit(session, code).catch((error) => log.error('after exit', error)),
  );
  sessions.on('fault', ({ record }, error) => log.error(`the terminal of ${record.name}`, error));
  shared.on('news', (text) => health.tell(text));
  housekeeping.on('news', (text) => health.tell(text));
  health.watch(repository, sessions, lock);
  return services;
}

async function recover({ project, repository, sessions, lifecycle, merges, races, log }: Services): Promise<void> {
  const report = (error: unknown): void => log.error('recovery', error);
  await Promise.all([merges.list.load(), races.load(), endAbandonedCheck(project)].map((step) => step.catch(report)));
  const wasKilled = await takeOverFromLastServer(project, log).catch(report);
  // First, since a worktree that has only moved would pass for one that was half removed.
  await repairWorktrees(repository, (error) => log.error('mending', error));
  await recoverWorktrees(repository, wasKilled ?? false, report);
  await migrateWorktrees(repository, report).catch(report);

  const recoverSession = async (session: Session): Promise<void> => {
    await lifecycle.stop(session);
    if (session.record.worktreeId && !session.worktree) await sessions.close(session);
  };
  await Promise.all(sessions.all.map((session) => recoverSession(session).catch(report)));
  for (const worktree of repository.store.worktrees) {
    if (sessions.inWorktree(worktree.id).length === 0) await giveStoppedSession(sessions, worktree).catch(report);
  }
  for (const session of sessions.all) await lifecycle.updateGitLock(session);
}

/**
 * Takes over from the last server, and returns whether that was killed: one that leaves in order removes its record.
 * Call this before running any git. The record is replaced last, so that a kill in between loses nothing.
 */
async function takeOverFromLastServer(project: Project, log: Log): Promise<boolean> {
  const path = heartbeatFile(project.stateDir);
  const file = await StateFile.open(path, { version: 1, schema: lastServer });
  const last = file.data.server;
  const pidNamespace = ownPidNamespace();
  const birth = last && birthOf(last.pid);
  // In a copy of a repository, the server on record may be the original's, and alive.
  const wasKilled = last !== undefined && birth !== last.birth;
  if (wasKilled) {
    const isOurId = bootOf(last.birth) === ownBoot() && (last.pidNamespace ?? pidNamespace) === pidNamespace;
    // A server leads a process group, whose id is not reused while any of that group is left.
    const wasOutlived = isOurId && birth === undefined && (await waitForOrphanedGit(project, last.pid));
    // A lock that was taken well after its last heartbeat is someone else's.
    const untilMs = wasOutlived ? Date.now() : (await stat(path)).mtimeMs + 2 * HEARTBEAT_MS;
    for (const lock of await clearStaleLocks(project, last.sinceMs, untilMs))
      log.info(`removed the stale lock ${lock}`);
  }
  file.data.server = { pid: process.pid, birth: birthOf(process.pid) ?? '', pidNamespace, sinceMs: Date.now() };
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

/**
 * Settles what failed halfway and could not take itself back either, as on a full disk. The next server would, but this
 * way no agent is stopped. The server's own `repository` never lets go of the lock, so operations still start in order.
 */
async function settleUnfinished(repository: Repository, sessions: Sessions, lock: Lock, log: Log): Promise<void> {
  const { store } = repository;
  // A hook may do anything, so it is run again only when a server starts.
  const left = store.journal.filter(({ worktree }) => !worktree.hooked && !lock.isClaimed(worktree.id));
  const removals = left
    .filter((entry) => entry.kind === 'remove')
    .filter(({ phase }) => phase === 'moving' || phase === 'restoring');
  // Removals first, since a rollback has one of each.
  for (const entry of [...removals, ...left.filter((each) => each.kind === 'create')]) {
    const settling = entry.kind === 'remove' ? settleRemoval(repository, entry) : rollBackCreation(repository, entry);
    await settling.catch((error: unknown) => log.error('settling', error));
    const [worktree, open] = [store.find(entry.worktree.id), sessions.inWorktree(entry.worktree.id)];
    if (!worktree) for (const session of open) await sessions.close(session);
    else if (open.length === 0) await giveStoppedSession(sessions, worktree);
  }
}
