import { setTimeout as delay } from 'node:timers/promises';
import type { Handler } from '../rpc/handler.ts';
import { type Checkout, nameFor, readCheckouts, reportOn } from './forecast.ts';

/** Dozens of sessions in one file are hundreds of trial merges. They carry on, and a later call finds them done. */
const FORECAST_PATIENCE_MS = 5000;

export const list: Handler<'list'> = async ({ sessions, status }, { repository, notify }) => {
  const checkouts = await readCheckouts(sessions, repository);
  const outlooks = await Promise.race([
    status.forecast(checkouts.values()),
    delay(FORECAST_PATIENCE_MS, undefined, { ref: false }),
  ]);
  if (!outlooks) {
    const text = 'The conflict forecast is not ready, so some may be missing. "spinney conflicts" waits for it.';
    notify({ level: 'warning', text });
  }
  return {
    sessions: sessions.all.flatMap((session) => {
      const checkout = checkouts.get(session.record.worktreeId);
      return checkout ? status.describe(session, checkout.status, outlooks) : [];
    }),
  };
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
