import { DEFAULTS } from '../config/settings.ts';
import type { Session } from '../sessions/session.ts';
import { problemWith } from '../worktree/admin.ts';
import { numbered } from '../worktree/names.ts';
import type { Worktree } from '../worktree/records.ts';
import { type Occasion, type Outcome, removeWorktree } from '../worktree/remove.ts';
import type { Repository } from '../worktree/repository.ts';
import { explainExit } from './remote-session.ts';
import type { Workspace } from './workspace.ts';

/** The session still counts as running, until the caller has settled what becomes of it. */
export async function endProcesses(workspace: Workspace, session: Session): Promise<void> {
  const worktree = workspace.worktreeOf(session);
  // In a copy of a repository, the folder on record may be the original's, and so is whatever runs there.
  const isOurs = worktree !== undefined && !(await problemWith(workspace.project, worktree));
  await session.endProcesses(isOurs ? worktree.path : undefined);
}

/** Its program is over, and no one has yet decided what becomes of it. */
function isUnsettled(workspace: Workspace, session: Session): boolean {
  return workspace.isOpen(session) && session.isRunning && !session.isAlive;
}

/** Leaves the pane and the work in place. Unlocks first, so that whoever waits for the end finds it so. */
async function markEnded(workspace: Workspace, session: Session, exitCode: number | null): Promise<void> {
  await workspace.updateLock(session);
  if (isUnsettled(workspace, session)) await workspace.sessions.markEnded(session, exitCode);
}

/** Ends a session's processes and keeps its work. It does not use the queue: a slow merge must not delay a stop. */
export async function stopSession(workspace: Workspace, session: Session): Promise<void> {
  if (!session.isRunning) return;
  await endProcesses(workspace, session);
  await session.task?.finish();
  await markEnded(workspace, session, null);
}

/** Takes away one pane and leaves its worktree, if it has one, to the other sessions there. */
export async function closePane(workspace: Workspace, session: Session, exitCode?: number | null): Promise<void> {
  await endProcesses(workspace, session);
  await workspace.updateLock(session);
  await workspace.sessions.close(session, exitCode);
}

/** Removes a worktree along with its sessions. If it is kept, those that were ended for it stay, ended. */
export async function removeWithSessions(
  workspace: Workspace,
  repository: Repository,
  worktree: Worktree,
  occasion: Occasion,
  exitCode: number | null | undefined = occasion.cause === 'exit' ? 0 : undefined,
): Promise<Outcome> {
  const sessions = workspace.sessions.inWorktree(worktree.id);
  try {
    return await removeWorktree(repository, worktree, occasion, async () => {
      await Promise.all(sessions.map((session) => endProcesses(workspace, session)));
    });
  } finally {
    for (const session of sessions) {
      if (workspace.worktreeOf(session)) await markEnded(workspace, session, exitCode ?? null);
      else await workspace.sessions.close(session, exitCode);
    }
  }
}

/**
 * Decides what becomes of a session whose program ended by itself, or of a task that was cut short. A failure's pane
 * stays to be read, but a task's output has gone to whoever ran it.
 */
export async function afterExit(workspace: Workspace, session: Session, code: number | null): Promise<void> {
  const { sessions, queue, log } = workspace;
  log.info(`${session.record.name} exited with ${code}`);
  explainExit(session, code);
  const worktree = workspace.worktreeOf(session);
  const cleansUp = code === 0 || session.isTask;
  try {
    // What a plain session started in the background lives on, as in any terminal.
    if (worktree) await endProcesses(workspace, session);
    if (session.task) await session.task.finish();
    if (!worktree && cleansUp) await sessions.close(session, code);
    if (worktree && cleansUp) await queue.run(() => cleanUpAfter(workspace, session, worktree, code));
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
  session: Session,
  worktree: Worktree,
  code: number | null,
): Promise<void> {
  if (!isUnsettled(workspace, session)) return;
  if (workspace.isLastInWorktree(session)) {
    const own = lessWhatWasGiven(worktree, session);
    const outcome = await removeWithSessions(workspace, workspace.repository(), own, { cause: 'exit' }, code);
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
export async function giveStoppedSession({ sessions }: Workspace, worktree: Worktree): Promise<Session> {
  let name = worktree.name;
  for (name of numbered(worktree.name)) if (!sessions.find(name)) break;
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
