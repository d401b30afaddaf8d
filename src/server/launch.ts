import { join } from 'node:path';
import { requireProgram } from '../agents/launch.ts';
import type { Environment } from '../base/environment.ts';
import { SpinneyError } from '../base/errors.ts';
import { isWithin, statIfPresent } from '../base/files.ts';
import type { Settings } from '../config/settings.ts';
import type { Size } from '../protocol/api.ts';
import { paneEnvironment } from '../sessions/pane-environment.ts';
import type { Session } from '../sessions/session.ts';
import type { NewSession } from '../sessions/sessions.ts';
import { requireHealthy } from '../worktree/admin.ts';
import type { Worktree } from '../worktree/records.ts';
import { removeWorktree } from '../worktree/remove.ts';
import type { Request } from './request.ts';

export interface FirstRun {
  promptArgs?: string[];
  size?: Size;
}

export function requireRoom({ workspace }: Request, { maxSessions }: Settings): void {
  if (workspace.sessions.all.filter((session) => session.isRunning).length < maxSessions) return;
  throw new SpinneyError(
    'too-many-sessions',
    `${maxSessions} sessions are running, which is the limit.`,
    'Stop, merge or discard one, or raise the "maxSessions" setting.',
  );
}

async function startProgram(request: Request, session: Session, { promptArgs = [], size }: FirstRun): Promise<void> {
  const { project, log } = request.workspace;
  const { name, command, prompt, subfolder } = session.record;
  const worktree = request.workspace.worktreeOf(session);
  const own: Environment = prompt === null ? {} : { SPINNEY_PROMPT: prompt };
  if (worktree) {
    await requireHealthy(project, worktree);
    own.SPINNEY_WORKTREE = worktree.path;
    own.SPINNEY_BRANCH = worktree.branch;
  }
  const top = worktree?.path ?? project.root;
  const below = join(top, subfolder);
  // A folder that git does not track is missing from a new worktree.
  const cwd = isWithin(below, top) && (await statIfPresent(below))?.isDirectory() ? below : top;
  await requireProgram(command, request.env, cwd);
  const env = await paneEnvironment(project, request.env, own);
  session.start({ command: [...command, ...promptArgs], cwd, env }, size);
  log.info(`${name} started as process ${session.pid}`);
}

/** Starts a new session. If it cannot start, the worktree `madeForIt` goes too. */
export async function launchSession(
  request: Request,
  description: NewSession,
  firstRun: FirstRun,
  madeForIt?: Worktree,
): Promise<Session> {
  const { workspace } = request;
  const session = workspace.sessions.draft(description);
  try {
    await startProgram(request, session, firstRun);
  } catch (error) {
    if (madeForIt) await removeWorktree(request.repository, madeForIt, { cause: 'rollback' });
    throw error;
  }
  await workspace.sessions.add(session);
  await workspace.updateLock(session);
  return session;
}

/** Starts an ended session's command again, where it ran before. The first prompt is not repeated. */
export async function restartSession(request: Request, session: Session): Promise<void> {
  const { workspace } = request;
  requireRoom(request, await request.settings());
  await startProgram(request, session, {});
  await workspace.updateLock(session);
  await workspace.sessions.save();
}
