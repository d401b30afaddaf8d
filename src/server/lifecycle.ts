import { DEFAULTS } from '../config/settings.ts';
import { hasWork, summariseWork } from '../protocol/work.ts';
import { type Strays, takeCensus } from '../sessions/process-census.ts';
import { endFamily } from '../sessions/process-tree.ts';
import { describeSpared, listPrograms, type Spared } from '../sessions/users-programs.ts';
import { problemWith } from '../worktree/admin.ts';
import type { Worktree } from '../worktree/records.ts';
import { type Occasion, type Outcome, removeWorktree, workAtStake } from '../worktree/remove.ts';
import type { Repository } from '../worktree/repository.ts';
import { freeName } from './naming.ts';
import { explainExit } from './remote-session.ts';
import type { Session } from './sessions/session.ts';
import type { Workspace } from './workspace.ts';

/** In a copy of a repository, the folder on record may be the original's, and so is whatever runs there. */
async function straysIn(workspace: Workspace, worktree: Worktree, variable: string): Promise<Strays | undefined> {
  return (await problemWith(workspace.project, worktree)) ? undefined : { folder: worktree.path, variable };
}

/** Of every session that has run there, closed ones too. */
function allStraysIn(workspace: Workspace, worktree: Worktree): Promise<Strays | undefined> {
  return straysIn(workspace, worktree, `SPINNEY_WORKTREE=${worktree.path}`);
}

/**
 * Ends a session's program and its strays, and returns what it left running for the user. The session still counts as
 * running, until the caller has settled what becomes of it.
 */
export async function endProcesses(workspace: Workspace, session: Session): Promise<Spared[]> {
  const { worktree } = session;
  // What a plain session has sent to the background lives on, as in any terminal.
  const strays = worktree
    ? await straysIn(workspace, worktree, `SPINNEY_SESSION_ID=${session.record.id}`)
    : { folder: workspace.project.root };
  const spared = await session.endProcesses(strays);
  const note = describeSpared(spared);
  if (note && session.isRunning) session.remark(note);
  return spared;
}

/** What keeps a worktree from going unasked, and whether its going would end anything. */
export async function occupantsOf(
  workspace: Workspace,
  worktree: Worktree,
): Promise<{ reasonToKeep?: string; isInUse: boolean }> {
  const leaders = workspace.sessions.inWorktree(worktree.id).flatMap(({ record }) => record.leader ?? []);
  const { ours, spared } = await takeCensus({ leaders, strays: await allStraysIn(workspace, worktree) });
  const users = spared.filter(({ needsFolder }) => needsFolder);
  return {
    reasonToKeep: users.length > 0 ? `it is open in ${listPrograms(users)}` : undefined,
    isInUse: ours.length > 0,
  };
}

/** Its program is over, and no one has yet decided what becomes of it. */
function isUnsettled(workspace: Workspace, session: Session): boolean {
  return workspace.sessions.isOpen(session) && session.isRunning && !session.isAlive;
}

/** Leaves the pane and the work in place. Unlocks first, so that whoever waits for the end finds it so. */
async function markEnded(workspace: Workspace, session: Session, exitCode: number | null): Promise<void> {
  await workspace.updateLock(session);
  if (isUnsettled(workspace, session)) await workspace.sessions.markEnded(session, exitCode);
}

/** Ends a session's processes and keeps its work. It takes no lock: a slow merge must not delay a stop. */
export async function stopSession(workspace: Workspace, session: Session): Promise<Spared[]> {
  if (!session.isRunning) return [];
  const spared = await endProcesses(workspace, session);
  await session.task?.finish();
  await markEnded(workspace, session, null);
  return spared;
}

/** Takes away a pane whose program is over, and leaves its worktree, if it has one, to the other sessions there. */
export async function closePane(workspace: Workspace, session: Session, exitCode?: number | null): Promise<void> {
  await workspace.updateLock(session);
  await workspace.sessions.close(session, exitCode);
}

/** Asked before anything is ended. Only a discard takes a worktree from under a program of the user's. */
async function reasonToLeave(
  workspace: Workspace,
  repository: Repository,
  worktree: Worktree,
  { cause }: Occasion,
): Promise<string | undefined> {
  if (cause === 'discard') return undefined;
  const { reasonToKeep, isInUse } = await occupantsOf(workspace, worktree);
  // The removal routine would find the work too, but only after ending the strays.
  const work = cause === 'exit' && (reasonToKeep || isInUse) ? await workAtStake(repository, worktree) : undefined;
  if (work && hasWork(work)) return `it holds ${summariseWork(work)}`;
  if (reasonToKeep && cause === 'exit')
    for (const session of workspace.sessions.inWorktree(worktree.id))
      session.remark(`This worktree stays: ${reasonToKeep}.`);
  return reasonToKeep;
}

/**
 * Removes a worktree along with its sessions. If it is kept, those that were ended for it stay, ended. Call it with
 * the lock held and the worktree claimed.
 */
export async function removeWithSessions(
  workspace: Workspace,
  repository: Repository,
  worktree: Worktree,
  occasion: Occasion,
  exitCode: number | null | undefined = occasion.cause === 'exit' ? 0 : undefined,
): Promise<Outcome> {
  const sessions = workspace.sessions.inWorktree(worktree.id);
  try {
    const reason = await repository.hold.unlocked(() => reasonToLeave(workspace, repository, worktree, occasion));
    if (reason) {
      await Promise.all(sessions.filter(({ isAlive }) => isAlive).map((session) => session.endProcesses()));
      return { removed: false, reason };
    }
    let spared: Spared[] = [];
    const outcome = await removeWorktree(repository, worktree, occasion, async () => {
      await Promise.all(sessions.filter(({ isRunning }) => isRunning).map((each) => endProcesses(workspace, each)));
      ({ spared } = await endFamily({ strays: await allStraysIn(workspace, worktree) }));
    });
    if (!outcome.removed) return outcome;
    await workspace.housekeeping.afterRemoval(repository, outcome.undo);
    return { ...outcome, note: [outcome.note, describeSpared(spared)].filter(Boolean).join(' ') || null };
  } finally {
    for (const session of sessions) {
      if (session.worktree) await markEnded(workspace, session, exitCode ?? null);
      else await workspace.sessions.close(session, exitCode);
    }
  }
}

/**
 * Decides what becomes of a session whose program ended by itself, or of a task that was cut short. A failure's pane
 * stays to be read, but a task's output has gone to whoever ran it.
 */
export async function afterExit(workspace: Workspace, session: Session, code: number | null): Promise<void> {
  const { sessions, lock, log } = workspace;
  log.info(`${session.record.name} exited with ${code}`);
  explainExit(session, code);
  const { worktree } = session;
  const cleansUp = code === 0 || session.isTask;
  try {
    // What a plain session started in the background lives on, as in any terminal. So do strays, while the worktree does.
    if (worktree) await Promise.all([session.endProcesses(), workspace.shared.settle()]);
    if (session.task) await session.task.finish();
    if (!worktree && cleansUp) await sessions.close(session, code);
    if (worktree && cleansUp)
      await lock.mutate(workspace.repository(), (repository) =>
        cleanUpAfter(workspace, repository, session, worktree, code),
      );
  } finally {
    await markEnded(workspace, session, code);
  }
}

/** A view of a task's worktree in which only what the task did counts as work. A merge brings the rest along too. */
export function lessWhatWasGiven(worktree: Worktree, { task }: Session): Worktree {
  return task?.given ? { ...worktree, inherited: [...(worktree.inherited ?? []), task.given] } : worktree;
}

async function cleanUpAfter(
  workspace: Workspace,
  repository: Repository,
  session: Session,
  worktree: Worktree,
  code: number | null,
): Promise<void> {
  await repository.hold.claim(worktree.id);
  if (!isUnsettled(workspace, session)) return;
  if (workspace.sessions.isLastInWorktree(session)) {
    const own = lessWhatWasGiven(worktree, session);
    const outcome = await removeWithSessions(workspace, repository, own, { cause: 'exit' }, code);
    if (!outcome.removed) workspace.log.info(`kept ${worktree.name}: ${outcome.reason}`);
    else if (own !== worktree) await recordAsItWas(workspace, worktree, outcome.undo);
  } else if (session.record.name !== worktree.name) {
    await closePane(workspace, session, code);
  }
}

/** Brought back with what it was given as an inheritance, a task would land without the work that it builds on. */
async function recordAsItWas({ ledger }: Workspace, { inherited }: Worktree, undo: string | null): Promise<void> {
  const removal = ledger.trashed.find(({ id }) => id === undo);
  if (removal) await ledger.commit({ record: { ...removal, worktree: { ...removal.worktree, inherited } } });
}

/** For a worktree without a pane: brings back the session that it had, or else gives it a shell. */
export async function giveStoppedSession(workspace: Workspace, worktree: Worktree): Promise<Session> {
  const { sessions } = workspace;
  const name = freeName(workspace, worktree.name);
  const own = sessions.closed.filter(({ worktreeId }) => worktreeId === worktree.id);
  const closed = own.findLast((record) => record.name === worktree.name) ?? own.at(-1);
  if (closed) return sessions.reopen(closed, name);
  const session = sessions.draft({
    name,
    agent: 'shell',
    command: [process.env.SHELL || '/bin/sh'],
    prompt: null,
    pendingArgs: [],
    worktreeId: worktree.id,
    subfolder: '',
    scrollback: DEFAULTS.scrollback,
  });
  await sessions.add(session);
  return session;
}
