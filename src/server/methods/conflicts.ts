import { type Checkout, nameFor, readCheckouts, reportOn } from '../forecast.ts';
import type { Handler } from '../request.ts';

function whyUnchecked({ worktree, status, reader }: Checkout): string | undefined {
  if (status.problem) return status.problem;
  if (!reader.standing) return 'it is not a git checkout';
  if (reader.standing.target) return undefined;
  return worktree?.target ? `its target, ${worktree.target}, is gone` : 'it has no target';
}

export const conflicts: Handler<'conflicts'> = async (request) => {
  const { board, sessions } = request.workspace;
  const checkouts = [...(await readCheckouts(request)).values()];
  const forecast = reportOn(sessions, await board.forecast(checkouts));
  for (const checkout of checkouts) {
    const name = checkout.worktree && nameFor(sessions, checkout.worktree);
    const reason = whyUnchecked(checkout);
    if (name && reason) forecast.unchecked.push({ name, reason });
  }
  return forecast;
};
