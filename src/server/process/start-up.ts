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
import { mayBeRedirected } from '../agents/follow.ts';
import { deleteAgentFiles } from '../agents/prepare.ts';
import { rejectRedirect } from '../agents/sandbox.ts';
import { Actions } from '../checkpoints/actions.ts';
import { finishRewinds } from '../checkpoints/carry-out.ts';
import { Poller } from '../checkpoints/poller.ts';
import { endAbandonedCheck } from '../checks/check-runner.ts';
import { writeLaunchers } from '../create/pane-environment.ts';
import type { ReclaimedPane, Terminals } from '../panes/terminals.ts';
import { Lander } from '../ready/lander.ts';
import { openRepository } from '../rpc/caller.ts';
import { carryOnJobs } from '../rpc/dispatch.ts';
import { checkPermission } from '../rpc/permissions.ts';
import { absentRequest } from '../rpc/request.ts';
import { createServices, type Services } from '../services.ts';
import { giveStoppedSession } from '../sessions/lifecycle.ts';
import type { Session } from '../sessions/session.ts';
import { Sessions } from '../sessions/sessions.ts';
import { swarmsOf } from '../tasks/swarm/swarms.ts';
import type { Health } from './health.ts';
import { Lock } from './lock.ts';
import type { Log } from './log.ts';
import { matchPanes, reclaimSessions, rollBackUnstartedTasks } from './reclaim.ts';
import type { Retirement } from './retirement.ts';

const lastServer = z.looseObject({
  server: z
    .object({ pid: z.int().min(2), birth: z.string(), pidNamespace: z.string().optional(), sinceMs: z.number() })
    .optional(),
});

/** Loads the stored state and brings it into line with the repository and the panes, however the last server ended. */
export async function startUp(
  project: Project,
  { health, terminals, retirement, log }: { health: Health; terminals: Terminals; retirement: Retirement; log: Log },
): Promise<Services> {
  const repository = openRepository(project, await WorktreeStore.load(project), process.env);
  const lock: Lock = new Lock(async () => {
    await health.requireInPlace();
    if (!health.isFull) await settleUnfinished(repository, sessions, lock, log);
  });
  const sessions = await Sessions.load(project.stateDir, terminals, repository.store, lock);
  sessions.on('forgotten', (id) => deleteSessionFiles(project, id).catch((error) => log.error('tidying', error)));
  const actions = await Actions.open(project);
  const services = createServices({ repository, sessions, actions, terminals, retirement, lock, log });
  const { shared, housekeeping, checkpointer, retention, lifecycle, merges, idempotentCalls } = services;
  sessions.on('exit', (session, code) =>
    lifecycle.afterExit(session, code).catch((error) => log.error('after exit', error)),
  );
  terminals.on('lost', () => interruptAll(services));

  const lander = new Lander(services);

  const panes = await terminals.reclaim(sessions.all.some(({ record }) => record.leader));
  // Before any git runs.
  if (mayBeRedirected(terminals.notesOf('session/'))) await rejectRedirect(project, log);
  await recoverRepository(services);
  await recoverSessions(services, panes);
  await finishRewinds(services);
  await shared.look();
  await swarmsOf(services)
    .carryOn()
    .catch((error: unknown) => log.error('taking up the swarms', error));
  await carryOnJobs(services);
  await housekeeping.start(health);
  retention.start();
  services.spares.start();
  lander.start();
  await services.following.start().catch((error: unknown) => log.error('pull requests', error));
  await services.backlog.start(async (facts, params) => {
    const request = absentRequest(services, facts);
    // The user may have taken that permission back.
    await checkPermission(services, request, 'new', params);
    return request;
  });
  services.checkAhead.start((facts) => absentRequest(services, facts));
  new Poller(repository, sessions, checkpointer, lock).start();

  shared.on('news', (text) => health.tell(text));
  housekeeping.on('news', (text) => health.tell(text));
  checkpointer.on('news', (text) => health.tell(text));
  retention.on('news', (text) => health.tell(text));
  health.on('change', () => terminals.tell('place', { isInPlace: !health.displacement }));
  health.on('renewed', () => void terminals.saveAddress()).watch(repository, sessions, lock);
  retirement.lock = lock;
  retirement.isBusy = () =>
    [merges, housekeeping, checkpointer, retention].some(({ isIdle }) => !isIdle) || idempotentCalls.isStoring;
  return services;
}

async function deleteSessionFiles(project: Project, id: string): Promise<void> {
  // Few servers ever need the emulator, which this brings with it.
  const { SavedScreens, screensFolder } = await import('../../sessions/saved-screens.ts');
  await Promise.all([deleteAgentFiles(project, id), new SavedScreens(screensFolder(project)).delete(id)]);
}

/** For the terminal server's death. A program that has outlived its pty is ended. */
function interruptAll({ sessions, lifecycle, log }: Services): void {
  for (const session of sessions.all.filter(({ isAlive }) => isAlive)) {
    log.info(`${session.record.name} was interrupted, since the terminal server has ended`);
    session.abandon();
    lifecycle.interrupt(session).catch((error: unknown) => log.error('interrupting', error));
  }
}

async function recoverRepository({ project, repository, merges, races, checks, log }: Services): Promise<void> {
  const report = (error: unknown): void => log.error('recovery', error);
  const steps = [merges.list.load(), races.load(), checks.stored.load(), endAbandonedCheck(project)];
  await Promise.all(steps.map((step) => step.catch(report)));
  const wasKilled = await takeOverFromLastServer(project, log).catch(report);
  // First, since a worktree that has only moved would pass for one that was half removed.
  await repairWorktrees(repository, (error) => log.error('mending', error));
  await recoverWorktrees(repository, wasKilled ?? false, report);
  await migrateWorktrees(repository, report).catch(report);
}

async function recoverSessions(services: Services, panes: ReclaimedPane[]): Promise<void> {
  const { repository, sessions, lifecycle, checkpointer, log } = services;
  const report = (error: unknown): void => log.error('recovery', error);
  const matched = await matchPanes(services, panes);
  const ended = sessions.all.filter((session) => !matched.has(session));
  // No one saw when they ended.
  for (const { record } of ended) if (record.state === 'running') record.entered = { state: 'stopped', time: null };
  await Promise.all(ended.map((session) => lifecycle.interrupt(session).catch(report)));
  await rollBackUnstartedTasks(services);
  await services.backlog.recover();
  for (const worktree of repository.store.worktrees) {
    if (sessions.inWorktree(worktree.id).length === 0) await giveStoppedSession(sessions, worktree).catch(report);
  }
  checkpointer.carryOn();
  reclaimSessions(services, matched);
  for (const worktree of repository.store.worktrees) checkpointer.closeTurns(worktree).catch(report);
  const close = async (session: Session): Promise<void> => {
    await lifecycle.endProcesses(session);
    await session.task?.finish();
    await sessions.close(session, matched.get(session)?.run?.exitCode);
  };
  // The last server had removed their worktrees.
  const homeless = sessions.all.filter(({ record, worktree }) => record.worktreeId && !worktree);
  await Promise.all(homeless.map((session) => close(session).catch(report)));
  if (matched.size > 0) await Promise.all([sessions.save(), writeLaunchers(repository.project).catch(report)]);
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
