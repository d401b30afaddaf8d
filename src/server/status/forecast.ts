import { Queue } from '../../base/queue.ts';
import { MAX_SHELLS } from '../../git/shell-pool.ts';
import type { Clash, Forecast } from '../../protocol/review/forecast.ts';
import type { CheckoutStatus, Conflicts } from '../../protocol/sessions/model.ts';
import type { WorktreeForecast } from '../../worktree/forecast/forecaster.ts';
import { landingOrder } from '../../worktree/forecast/landing-order.ts';
import type { Repository } from '../../worktree/repository.ts';
import { type SharedTargets, StatusReader, UNKNOWN_STATUS } from '../../worktree/status/status.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import type { Sessions } from '../sessions/sessions.ts';

/** The session that speaks for a worktree, if it still has any. */
export function nameFor(sessions: Sessions, { id, name }: Worktree): string | undefined {
  const names = sessions.inWorktree(id).map(({ record }) => record.name);
  return names.includes(name) ? name : names[0];
}

/** Those of `among` that this one conflicts with. */
function rivalsOf(
  sessions: Sessions,
  { withOthers }: WorktreeForecast,
  among: WorktreeForecast[],
): { name: string; files: string[] }[] {
  return among.flatMap(({ worktree }) => {
    const files = withOthers.get(worktree.id);
    const name = files && nameFor(sessions, worktree);
    return files && name ? [{ name, files }] : [];
  });
}

export function conflictsIn(sessions: Sessions, outlooks: WorktreeForecast[], worktreeId: string | null): Conflicts {
  const outlook = outlooks.find(({ worktree }) => worktree.id === worktreeId);
  return {
    conflictsWith: outlook ? rivalsOf(sessions, outlook, outlooks).map(({ name }) => name) : [],
    conflictsWithTarget: Boolean(outlook?.withTarget.length),
  };
}

export function reportOn(sessions: Sessions, all: WorktreeForecast[]): Forecast {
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

export interface Checkout {
  worktree?: Worktree;
  status: CheckoutStatus;
  reader: StatusReader;
}

/** Asks git now about every checkout that has a session. By worktree id; null is the main checkout. */
export async function readCheckouts(sessions: Sessions, repository: Repository): Promise<Map<string | null, Checkout>> {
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
