// What a task that was queued with `--after` waits for, and where it starts.

import { memoize } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { isPending } from '../../protocol/describe/ready.ts';
import type { StartPoint } from '../../worktree/create/start-point.ts';
import { workAtStake } from '../../worktree/remove/remove.ts';
import type { Repository } from '../../worktree/repository.ts';
import type { JournalEntry, Landing } from '../../worktree/store/records.ts';
import { agentOf } from '../agents/conversation.ts';
import { type CommitServices, commitWork } from '../branch/commit-work.ts';
import { messageWriter } from '../branch/messages.ts';
import type { Readiness } from '../ready/readiness.ts';
import { isAtWork, readReadiness } from '../ready/signs.ts';
import type { Caller } from '../rpc/caller.ts';
import type { SessionRecord } from '../sessions/records.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import type { Meters } from '../usage/meters.ts';
import type { Landed, Predecessor, QueuedTask } from './records.ts';

export type AfterServices = CommitServices & { sessions: Sessions; meters: Meters; repository: Repository };

/** `held` and `gone` need the user. Only of one that is `gone` is there no work to start from. */
export type Progress = { kind: 'finished' | 'waiting' } | { kind: 'interrupted' | 'held' | 'gone'; why: string };

export type ReadReadiness = (session: Session) => Promise<Readiness>;

const WAITING: Progress = { kind: 'waiting' };
const FINISHED: Progress = { kind: 'finished' };

export function nameOf(sessions: Sessions, { id, name }: Predecessor): string {
  return (sessions.find(id)?.record ?? sessions.queued.find(id) ?? sessions.findClosed(id))?.name ?? name;
}

/** Refuses what could never lead to a start. */
export async function choosePredecessor(services: AfterServices, nameOrId: string): Promise<Predecessor> {
  const { sessions } = services;
  const queued = sessions.queued.find(nameOrId);
  const record = queued ? undefined : sessions.requireRecord(nameOrId);
  const { id, name } = queued ?? sessions.requireRecord(nameOrId);
  const refusal = (why: string, hint = 'Name another session, or leave out --after.'): SpinneyError =>
    new SpinneyError('usage', `No task can start after ${name}: ${why}`, hint);
  if (queued?.params.plain || record?.worktreeId === null) throw refusal('it has no worktree of its own.');
  const session = sessions.find(id);
  if (session && (session.record.beside || (agentOf(session.record).isShell && !session.hasTurns)))
    throw refusal('it runs no agent, so it will not finish.', `To start from its files now: spinney fork ${name}`);
  await session?.requireGitWorktree(services.repository.project, 'build on');
  const after = { id, name, hasFinished: false, landed: null };
  const progress = await progressOf(services, after);
  if (progress.kind === 'gone') throw refusal(progress.why);
  return after;
}

export function requireNoCircle({ queued }: Sessions, task: QueuedTask, after: Predecessor): void {
  const byId = new Map([...queued.dropped.map((each) => each.task), ...queued.all].map((each) => [each.id, each]));
  for (let next = byId.get(after.id); next; next = byId.get(next.after?.id ?? '')) {
    if (next !== task) continue;
    const message =
      after.id === task.id
        ? `${task.name} cannot start after itself.`
        : `${after.name} waits for ${task.name}, so neither would ever start.`;
    throw new SpinneyError('usage', message, 'Name another session.');
  }
}

/** It reads each session once, however many tasks wait for that. */
export function readinessReader({ sessions, meters }: AfterServices): ReadReadiness {
  return memoize((session: Session) => readReadiness(sessions, meters, session));
}

/** It keeps what it learns in `after`, since a stop or a clean-up would hide that. */
export async function progressOf(
  services: AfterServices,
  after: Predecessor,
  read = readinessReader(services),
): Promise<Progress> {
  const { sessions, repository } = services;
  const session = sessions.find(after.id);
  if (session) return progressOfOpen(services, session, await read(session), after);
  if (sessions.queued.find(after.id)) return WAITING;
  if (after.landed) return FINISHED;
  const record = sessions.findClosed(after.id);
  if (record) return progressOfClosed(repository, record, after);
  const isDropped = sessions.queued.dropped.some(({ task }) => task.id === after.id);
  return { kind: 'gone', why: isDropped ? 'it was dropped.' : 'it is gone.' };
}

function progressOfOpen(
  { sessions, merges }: AfterServices,
  session: Session,
  readiness: Readiness,
  after: Predecessor,
): Progress {
  const { kind } = readiness;
  const { id, whenReady, exitCode } = session.record;
  const hasWorked = session.isInTurn || session.state === 'working' || (session.isRunning && !session.hasTurns);
  after.landed = null;
  if (kind === 'finished') after.hasFinished = true;
  else if (hasWorked || kind === 'held' || kind === 'interrupted' || exitCode) after.hasFinished = false;
  const isMerging = merges.state.items.some((item) => item.session === id && !item.result && !item.error);
  if (isMerging) return WAITING;
  if ('reason' in readiness && !after.hasFinished)
    return { kind: kind === 'interrupted' ? kind : 'held', why: readiness.reason };
  // Its merge may fail, and have its agent work on.
  if (isPending(whenReady) || isAtWork(sessions, session)) return WAITING;
  return after.hasFinished ? FINISHED : WAITING;
}

function lastLanding(entries: readonly JournalEntry[], worktreeId: string | null): Landing | undefined {
  return entries.findLast((entry): entry is Landing => entry.kind === 'merge' && entry.worktree.id === worktreeId);
}

async function progressOfClosed({ store }: Repository, record: SessionRecord, after: Predecessor): Promise<Progress> {
  if (store.find(record.worktreeId)) return { kind: 'gone', why: 'it was closed, and others share its worktree.' };
  const entries = (await store.everything()).filter(({ worktree }) => worktree.id === record.worktreeId);
  const removal = entries.findLast((entry) => entry.kind === 'remove');
  const landing = lastLanding(entries, record.worktreeId);
  if (!removal || removal.cause === 'discard') return { kind: 'gone', why: 'it was discarded.' };
  const { collected, target, base, inherited } = removal.worktree;
  if (removal.cause !== 'merge' && !landing && record.exitCode !== 0 && !after.hasFinished)
    return { kind: 'gone', why: 'it was cleaned up without having finished.' };
  // One that changed nothing may have been given work that its target lacks. A child's is with its parent.
  const commit = landing?.after ?? (inherited ? null : base);
  after.landed = { target: landing?.target ?? target, commit };
  if (collected && !landing) after.landed.collectedBy = collected.into.worktree;
  return FINISHED;
}

/** Where a session's work has landed, if it has done nothing since. */
export async function landedAlready(repository: Repository, session: Session): Promise<Landed | null> {
  const worktree = session.requireWorktree('build on');
  const landing = lastLanding(repository.store.landings, worktree.id);
  if (!landing) return null;
  const { commits, edited, untracked } = await workAtStake(repository, worktree);
  return commits.length + edited.length + untracked.length > 0
    ? null
    : { target: landing.target, commit: landing.after };
}

/**
 * A start from a session's work, for the same target. Uncommitted files are committed on its own branch. As a commit of
 * the new session alone, the same changes would later conflict with its own merge.
 */
export async function startFromWorkOf(services: CommitServices, caller: Caller, session: Session): Promise<StartPoint> {
  const { project, git } = caller.repository;
  const worktree = await session.requireGitWorktree(project, 'build on');
  const message = messageWriter(caller)(session).forUncommitted;
  // The next task may need even what is too large to review. As a commit it is shown.
  await commitWork(services, caller, worktree, { message, withLarge: true });
  const commit = await git.at(worktree.path).idOf('HEAD');
  const { target, inherited, bases, localWas, targetRemote } = worktree;
  return { commit, target, source: session.record.name, isExact: true, inherited, bases, localWas, targetRemote };
}
