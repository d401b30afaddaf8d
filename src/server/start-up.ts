import type { Project } from '../base/project.ts';
import { Ledger } from '../worktree/ledger.ts';
import { mendWorktrees } from '../worktree/mend.ts';
import { recoverWorktrees } from '../worktree/recover.ts';
import { upgradeWorktrees } from '../worktree/upgrade.ts';
import { deleteAgentFiles } from './agents/prepare.ts';
import type { Health } from './health.ts';
import { afterExit, giveStoppedSession, stopSession } from './lifecycle.ts';
import { Lock } from './lock.ts';
import type { Log } from './log.ts';
import { endAbandonedCheck } from './merging/proving-ground.ts';
import type { Session } from './sessions/session.ts';
import { Sessions } from './sessions/sessions.ts';
import { succeedLastServer } from './succession.ts';
import { Workspace } from './workspace.ts';

/** Loads the stored state and brings it into line with the repository, however the last server ended. */
export async function openWorkspace(project: Project, health: Health, log: Log): Promise<Workspace> {
  const lock = new Lock(() => health.prepare(workspace));
  const ledger = await Ledger.load(project);
  const sessions = await Sessions.load(project.stateDir, ledger, lock);
  sessions.on('forgotten', (id) => deleteAgentFiles(project, id).catch((error) => log.error('tidying', error)));
  const workspace: Workspace = new Workspace(project, sessions, ledger, lock, log);
  const report = (error: unknown): void => log.error('recovery', error);

  const steps = [workspace.merges.load(), workspace.races.load(), endAbandonedCheck(project)];
  await Promise.all(steps.map((step) => step.catch(report)));
  const wasKilled = await succeedLastServer(project, log).catch(report);
  // First, since a worktree that has only moved would pass for one that was half removed.
  await mendWorktrees(workspace.repository(), (error) => log.error('mending', error));
  await recoverWorktrees(workspace.repository(), wasKilled ?? false, report);
  await upgradeWorktrees(workspace.repository(), report).catch(report);
  await Promise.all(sessions.all.map((session) => recoverSession(workspace, session).catch(report)));
  for (const worktree of ledger.worktrees) {
    if (sessions.inWorktree(worktree.id).length === 0) await giveStoppedSession(workspace, worktree).catch(report);
  }
  for (const session of sessions.all) await workspace.updateLock(session);

  await workspace.shared.look();

  await workspace.housekeeping.start(health);

  sessions.on('exit', (session, code) => {
    afterExit(workspace, session, code).catch((error) => log.error('after exit', error));
  });
  sessions.on('fault', ({ record }, error) => log.error(`the terminal of ${record.name}`, error));
  return workspace;
}

async function recoverSession(workspace: Workspace, session: Session): Promise<void> {
  const { record } = session;
  await stopSession(workspace, session);
  if (record.worktreeId && !session.worktree) await workspace.sessions.close(session);
}
