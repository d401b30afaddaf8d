// How a server takes up the programs that the last one left running in the terminal server.

import { pick } from 'es-toolkit';
import { rollBackWorktree } from '../../worktree/create/create.ts';
import { followReclaimedRun } from '../agents/follow.ts';
import { releaseWhenDone } from '../agents/subagent-worktrees.ts';
import { launchNotesOf } from '../create/launcher.ts';
import type { ReclaimedPane } from '../panes/terminals.ts';
import { absentRequest } from '../rpc/request.ts';
import type { Services } from '../services.ts';
import { type SessionRecord, sessionRecord } from '../sessions/records.ts';
import type { Session } from '../sessions/session.ts';
import { HeadlessRun } from '../tasks/headless-run.ts';

const SET_AT_START = [
  'starts',
  'state',
  'exitCode',
  'isInterrupted',
  'conversation',
  'firstStart',
  'pendingArgs',
] as const;

/** The session that a pane belongs to, unless its end is on record already. */
async function sessionFor({ sessions, terminals }: Services, { id }: ReclaimedPane): Promise<Session | undefined> {
  const noted = sessionRecord.safeParse(terminals.notesOf<{ record: SessionRecord }>(`session/${id}/`).get('record'));
  const stored = sessions.records.find((record) => record.id === id);
  if (!noted.success || (stored?.starts === noted.data.starts && stored.state !== 'running')) return undefined;
  const session = sessions.find(id) ?? sessions.detached(noted.data);
  // Its last start may never have reached the disk.
  Object.assign(session.record, pick(noted.data, SET_AT_START));
  if (!sessions.isOpen(session)) await sessions.add(session);
  return session;
}

function reclaim(services: Services, session: Session, pane: ReclaimedPane): void {
  const { repository, terminals, launcher, log } = services;
  const { caller, task } = launchNotesOf(session).get('launch') ?? {};
  session.task = task === undefined ? undefined : new HeadlessRun(terminals, task);
  followReclaimedRun(repository, log, session);
  const isInSetup = session.reclaim(pane);
  if (isInSetup && caller) launcher.continueSetup(absentRequest(services, caller), session);
  // So that only what has happened since is news.
  const since = new Date(session.watch?.changedAt || Date.now()).toISOString();
  session.noteState(since);
  session.noticed = { state: isInSetup ? session.record.lastState : session.state, since };
}

/** Finds each pane's session, and adds one that the last server had no time to save. What is left over is dropped. */
export async function matchPanes(services: Services, panes: ReclaimedPane[]): Promise<Map<Session, ReclaimedPane>> {
  const { sessions, terminals } = services;
  const matched = new Map<Session, ReclaimedPane>();
  for (const pane of panes) {
    const session = await sessionFor(services, pane);
    if (session) matched.set(session, pane);
    else terminals.tell('end', { id: pane.id, isClosed: !sessions.find(pane.id) });
  }
  terminals.notesOf('session/').forgetPartsExcept([...matched.values()].map(({ id }) => id));
  return matched;
}

/** Puts each session where the last server had it, and then tells it what has happened since. */
export function reclaimSessions(services: Services, matched: Map<Session, ReclaimedPane>): void {
  const { repository, terminals, lifecycle, log } = services;
  for (const [session, pane] of matched) reclaim(services, session, pane);
  for (const [session, { signals, ...status }] of matched) {
    for (const signal of signals) session.emit('signal', signal);
    session.onStatus(status);
    if (session.notes.get('isStopping')) lifecycle.stop(session).catch((error) => log.error('reclaiming', error));
    releaseWhenDone(services, repository, session);
  }
  terminals.startEvents();
}

/** A worktree that was made for a task which never started is taken back, since that task starts afresh. */
export async function rollBackUnstartedTasks({ repository, sessions, terminals }: Services): Promise<void> {
  const names = HeadlessRun.worktreesBeingMade(terminals);
  for (const worktree of repository.store.worktrees) {
    if (names.includes(worktree.name) && sessions.haveUsed(worktree.id) === 0)
      await rollBackWorktree(repository, worktree);
  }
}
