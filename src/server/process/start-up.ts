import type { Project } from '../../base/project.ts';
import { migrateWorktrees } from '../../worktree/recovery/migrate.ts';
import { recoverWorktrees } from '../../worktree/recovery/recover.ts';
import { repairWorktrees } from '../../worktree/recovery/repair.ts';
import { WorktreeStore } from '../../worktree/store/worktree-store.ts';
import { deleteAgentFiles } from '../agents/prepare.ts';
import { endAbandonedCheck } from '../checks/check-runner.ts';
import { Services } from '../services.ts';
import type { Session } from '../sessions/session.ts';
import { Sessions } from '../sessions/sessions.ts';
import { giveStoppedSession } from '../sessions/stopped-session.ts';
import { takeOverFromLastServer } from './crash-recovery.ts';
import type { Health } from './health.ts';
import { Lock } from './lock.ts';
import type { Log } from './log.ts';
import { openRepository } from './repository.ts';
import { settleUnfinished } from './unfinished.ts';

/** Loads the stored state and brings it into line with the repository, however the last server ended. */
export async function startUp(project: Project, health: Health, log: Log): Promise<Services> {
  const repository = openRepository(project, await WorktreeStore.load(project), process.env);
  const lock: Lock = new Lock(async () => {
    await health.requireInPlace();
    if (!health.isFull) await settleUnfinished(repository, sessions, lock, log);
  });
  const sessions = await Sessions.load(project.stateDir, repository.store, lock);
  sessions.on('forgotten', (id) => deleteAgentFiles(project, id).catch((error) => log.error('tidying', error)));
  const services = new Services(repository, sessions, lock, log);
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
  await Promise.all([merges.load(), races.load(), endAbandonedCheck(project)].map((step) => step.catch(report)));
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
