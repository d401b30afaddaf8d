import { DEFAULTS } from '../config/schema.ts';
import type { Session } from '../sessions/session.ts';
import { hasOurAdmin, problemWith, setLocked } from '../worktree/admin.ts';
import { numbered } from '../worktree/names.ts';
import type { Worktree } from '../worktree/records.ts';
import { type Occasion, type Outcome, removeWorktree } from '../worktree/remove.ts';
import type { Repository } from '../worktree/repository.ts';
import type { Workspace } from './workspace.ts';

/** A worktree is locked exactly while a session runs there. */
export async function updateLock({ project, sessions }: Workspace, worktree: Worktree | undefined): Promise<void> {
  if (!worktree || !(await hasOurAdmin(project, worktree))) return;
  const inUse = sessions.inWorktree(worktree.id).some((session) => session.isRunning);
  await setLocked(project, worktree, inUse);
}

async function endProcesses(workspace: Workspace, session: Session): Promise<void> {
  const worktree = workspace.worktreeOf(session);
  // In a copy of a repository, the folder on record is the original's, and so is whatever runs there.
  const isOurs = worktree !== undefined && !(await problemWith(workspace.project, worktree));
  await session.endProcesses(isOurs ? worktree.path : undefined);
}

/** Ends a session's processes and keeps its work. Call it outside the queue: a slow merge must not delay a stop. */
export async function stopSession(workspace: Workspace, session: Session): Promise<void> {
  if (!session.isRunning) return;
  await endProcesses(workspace, session);
  await workspace.queue.run(() => markStopped(workspace, session));
}

async function markStopped(workspace: Workspace, session: Session): Promise<void> {
  // Since its processes ended, it may have been closed, or stopped and started again.
  if (!workspace.isOpen(session) || !session.isRunning || session.pid !== null) return;
  await workspace.sessions.markEnded(session, 'stopped', null);
  await updateLock(workspace, workspace.worktreeOf(session));
}

/** Takes away one pane and leaves its worktree, if it has one, to the other sessions there. */
export async function closePane(workspace: Workspace, session: Session, exitCode?: number): Promise<void> {
  await workspace.sessions.close(session, exitCode);
  await updateLock(workspace, workspace.worktreeOf(session));
}

/** Removes a worktree along with its sessions. If it is kept, those that were stopped for it show as stopped. */
export async function removeWithSessions(
  workspace: Workspace,
  repository: Repository,
  worktree: Worktree,
  occasion: Occasion,
): Promise<Outcome> {
  const sessions = workspace.sessions.inWorktree(worktree.id);
  try {
    return await removeWorktree(repository, worktree, occasion, async () => {
      await Promise.all(sessions.map((session) => endProcesses(workspace, session)));
    });
  } finally {
    const isGone = !workspace.ledger.find(worktree.id);
    for (const session of sessions)
      await (isGone ? workspace.sessions.close(session) : markStopped(workspace, session));
  }
}

/** Decides what becomes of a session whose program ended by itself. Only a clean exit cleans anything up. */
export async function afterExit(workspace: Workspace, session: Session, code: number): Promise<void> {
  const { sessions, log } = workspace;
  if (!workspace.isOpen(session) || !session.isRunning || session.pid !== null) return;
  const { name } = session.record;
  log.info(`${name} exited with ${code}`);
  const worktree = workspace.worktreeOf(session);
  const isAlone = worktree !== undefined && workspace.isLastInWorktree(session);
  if (code === 0 && (!worktree || (!isAlone && name !== worktree.name))) return closePane(workspace, session, code);

  try {
    if (worktree) await endProcesses(workspace, session);
    if (code === 0 && isAlone) {
      const outcome = await removeWorktree(workspace.repository(), worktree, { cause: 'exit' });
      if (!outcome.removed) log.info(`kept ${name}: ${outcome.reason}`);
    }
  } catch (error) {
    log.error(`cleaning up ${name}`, error);
  }
  if (worktree && !workspace.worktreeOf(session)) return sessions.close(session, code);
  // Unlocked first, so that whoever waits for the exit finds it so.
  if (worktree && !sessions.inWorktree(worktree.id).some((other) => other !== session && other.isRunning)) {
    await setLocked(workspace.project, worktree, false).catch((error) => log.error(`unlocking ${name}`, error));
  }
  await sessions.markEnded(session, 'exited', code);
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
    worktreeId: worktree.id,
    subfolder: '',
    scrollback: DEFAULTS.scrollback,
  });
  await sessions.add(session);
  return session;
}
