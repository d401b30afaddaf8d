import { setTimeout as delay } from 'node:timers/promises';
import { Queue } from '../../base/queue.ts';
import { MAX_SHELLS } from '../../git/shell-pool.ts';
import type { Clash, Forecast } from '../../protocol/review.ts';
import type { CheckoutStatus } from '../../protocol/sessions.ts';
import type { WorktreeForecast } from '../../worktree/forecast/forecaster.ts';
import { landingOrder } from '../../worktree/forecast/forecaster.ts';
import type { Repository } from '../../worktree/repository.ts';
import { type SharedTargets, StatusReader, UNKNOWN_STATUS } from '../../worktree/status/status.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { queuedRows } from '../backlog/rows.ts';
import type { Handler } from '../services.ts';
import { nameFor } from '../sessions/names.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { rivalsOf } from './status-monitor.ts';

/** Dozens of sessions in one file are hundreds of trial merges. They carry on, and a later call finds them done. */
const FORECAST_PATIENCE_MS = 5000;

export const list: Handler<'list'> = async ({ sessions, status, ports, meters, following }, request) => {
  const { repository, notify } = request;
  const queuedBefore = queuedRows(sessions);
  await Promise.all([meters.refresh(sessions.all), following.freshen(request)]);
  const [checkouts] = await Promise.all([
    readCheckouts(sessions, repository),
    ports.read(),
    status.verifyChecks(repository, sessions.all),
  ]);
  const outlooks = await Promise.race([
    status.forecast(checkouts.values()),
    delay(FORECAST_PATIENCE_MS, undefined, { ref: false }),
  ]);
  if (!outlooks) {
    const text = 'The conflict forecast is not ready, so some may be missing. "spinney conflicts" waits for it.';
    notify({ level: 'warning', text });
  }
  const open = sessions.all.flatMap((session) => {
    const checkout = checkouts.get(session.record.worktreeId);
    if (checkout) return status.describe(session, checkout.status, outlooks);
    // A task that has started meanwhile must not be missing.
    return queuedBefore.filter(({ id }) => id === session.record.id);
  });
  return { sessions: [...open, ...queuedRows(sessions)] };
};

function whyUnchecked({ worktree, status, reader }: Checkout): string | undefined {
  if (status.problem) return status.problem;
  if (!reader.snapshot) return 'it is not a git checkout';
  if (reader.snapshot.target) return undefined;
  return worktree?.target ? `its target, ${worktree.target}, is gone` : 'it has no target';
}

export const conflicts: Handler<'conflicts'> = async ({ sessions, status }, { repository }) => {
  const checkouts = [...(await readCheckouts(sessions, repository)).values()];
  const forecast = reportOn(sessions, await status.forecast(checkouts));
  for (const checkout of checkouts) {
    const name = checkout.worktree && nameFor(sessions, checkout.worktree);
    const reason = whyUnchecked(checkout);
    if (name && reason) forecast.unchecked.push({ name, reason });
  }
  return forecast;
};

function reportOn(sessions: Sessions, all: WorktreeForecast[]): Forecast {
  const outlooks = all.filter(({ worktree }) => nameFor(sessions, worktree));
  const nameOf = ({ worktree }: WorktreeForecast): string => nameFor(sessions, worktree) ?? worktree.name;
  const conflicts = outlooks.flatMap((outlook, index): Clash[] => {
    const { worktree, withTarget } = outlook;
    const name = nameOf(outlook);
    const rivals = rivalsOf(sessions, outlook, outlooks.slice(index + 1));
    return [
      ...(withTarget.length > 0 ? [{ name, with: worktree.target ?? '', isTarget: true, files: withTarget }] : []),
      ...rivals.map((rival) => ({ name, with: rival.name, isTarget: false, files: rival.files })),
    ];
  });
  const order = landingOrder(outlooks.filter(({ problem }) => !problem)).map((outlook, index, ordered) => {
    const target = outlook.worktree.target ?? '';
    const earlier = rivalsOf(sessions, outlook, ordered.slice(0, index)).map(({ name }) => name);
    return { name: nameOf(outlook), target, blockedBy: outlook.withTarget.length > 0 ? [target, ...earlier] : earlier };
  });
  const unchecked = outlooks.flatMap((outlook) =>
    outlook.problem ? [{ name: nameOf(outlook), reason: outlook.problem }] : [],
  );
  return { conflicts, order, unchecked };
}

interface Checkout {
  worktree?: Worktree;
  status: CheckoutStatus;
  reader: StatusReader;
}

/** Asks git now about every checkout that has a session. By worktree id; null is the main checkout. */
async function readCheckouts(sessions: Sessions, repository: Repository): Promise<Map<string | null, Checkout>> {
  const [git, shellPool] = repository.git.withShellPool();
  const shared: SharedTargets = new Map();
  const checkouts = new Map<string | null, Checkout>();
  for (const { record, worktree } of sessions.all) {
    const reader = new StatusReader({ ...repository, git }, worktree, shared);
    checkouts.set(record.worktreeId, { worktree, reader, status: UNKNOWN_STATUS });
  }
  // As many at once as the pool has shells.
  const reads = new Queue(MAX_SHELLS);
  const read = async (checkout: Checkout): Promise<void> => {
    checkout.status = await reads.run(() => checkout.reader.read());
  };
  shellPool.open();
  await Promise.all([...checkouts.values()].map(read)).finally(() => shellPool.close());
  return checkouts;
}
