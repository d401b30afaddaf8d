import { SpinneyError } from '../../base/errors.ts';
import { Snapshot } from '../../sessions/snapshot.ts';
import type { Handler, Request } from '../request.ts';
import { Snapshots } from '../snapshots.ts';

const byClient = new WeakMap<AbortSignal, Snapshots>();

function snapshotsOf({ signal }: Request): Snapshots {
  const snapshots = byClient.get(signal) ?? new Snapshots(signal);
  byClient.set(signal, snapshots);
  return snapshots;
}

export const openHistory: Handler<'openHistory'> = (request, { session }) => {
  const snapshot = new Snapshot(request.workspace.sessions.require(session).emulator);
  snapshotsOf(request).keep(session, snapshot);
  const { pageStarts, screen } = snapshot.outline;
  // The page before the screen's own lets the client scroll before it has to ask for more.
  const near = [...pageStarts.keys()].slice(Math.max(0, pageStarts.findLastIndex((line) => line <= screen.line) - 1));
  return { ...snapshot.outline, lastPages: near.flatMap((page) => snapshot.page(page) ?? []) };
};

export const readHistory: Handler<'readHistory'> = (request, { session, page }) => {
  const found = snapshotsOf(request).get(session)?.page(page);
  if (found) return found;
  throw new SpinneyError('no-history', 'The server no longer holds that part of the history.', 'Open copy mode again.');
};

export const closeHistory: Handler<'closeHistory'> = (request, { session }) => {
  snapshotsOf(request).free(session);
  return null;
};
