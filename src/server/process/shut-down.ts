import type { Services } from '../services.ts';
import type { Health } from './health.ts';

/** How long a server that is leaving waits before it cancels what is under way. */
const LAST_OPERATIONS_MS = 3000;

/** Stops every session and keeps its work. Merges are cancelled, other operations get a moment to finish, and clients get answers. */
export async function shutDown(services: Services, health: Health): Promise<void> {
  const { repository, sessions, lock, lifecycle, merges, log } = services;
  const report = (error: unknown): void => log.error('leaving', error);
  services.housekeeping.close();
  setTimeout(() => services.cancellations.cancel(), LAST_OPERATIONS_MS).unref();
  const mergesEnded = merges.close().catch(report);
  // First, or a swarm would start its next tasks in place of those that are stopped.
  const tasksEnded = services.runningTasks.close().then(() => services.idempotentCalls.close());
  await health.check();
  // Twice, since one of those operations may start a session.
  for (let round = 0; round < 2; round++) {
    await Promise.all(sessions.all.map((session) => lifecycle.stop(session).catch(report)));
    await Promise.all([mergesEnded, tasksEnded]);
    await lock.settled();
    await sessions.save();
  }
  await services.shared.close().catch(report);
  // In case the file has been damaged since it was last saved.
  if (!health.displacement) await repository.store.apply({}).catch(report);
}
