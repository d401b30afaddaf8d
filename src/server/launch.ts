import { join } from 'node:path';
import { requireProgram } from '../agents/launch.ts';
import type { Environment } from '../base/environment.ts';
import { SpinneyError } from '../base/errors.ts';
import { isWithin, statIfPresent } from '../base/files.ts';
import { printable } from '../base/text.ts';
import type { Settings } from '../config/settings.ts';
import { requireTrust } from '../config/trust.ts';
import type { Size } from '../protocol/api.ts';
import { paneEnvironment } from '../sessions/pane-environment.ts';
import type { Program } from '../sessions/pty.ts';
import type { SetupPane } from '../sessions/setup-pane.ts';
import { amend, requireHealthy } from '../worktree/admin.ts';
import { takeBackWorktree } from '../worktree/create.ts';
import { hasEnvironmentToLoad, worktreeEnvironment } from '../worktree/environment/environment.ts';
import type { Worktree } from '../worktree/records.ts';
import { refreshCopies } from '../worktree/setup/copies.ts';
import { copyLinkedEnvFiles } from '../worktree/setup/links.ts';
import { isEnvFile } from '../worktree/setup/local-files.ts';
import { planSetup, type Step } from '../worktree/setup/plan.ts';
import { ensurePort } from '../worktree/setup/ports.ts';
import { prepareAgent } from './agents/prepare.ts';
import { NAME } from './claims.ts';
import { prepareOnHost } from './remote-session.ts';
import type { Request } from './request.ts';
import type { Session } from './sessions/session.ts';
import type { NewSession } from './sessions/sessions.ts';
import { SetupRun } from './setup.ts';
import type { Headless } from './tasks/headless.ts';
import type { Workspace } from './workspace.ts';

/** How many more sessions may run. */
export function roomLeft({ workspace }: Request, { maxSessions }: Settings): number {
  const { sessions, lock } = workspace;
  const awaited = lock.claimsOf(NAME).filter((key) => !sessions.find(key.slice(NAME.length)));
  return maxSessions - sessions.all.filter((session) => session.isRunning).length - awaited.length;
}

export function requireRoom(request: Request, settings: Settings): void {
  if (roomLeft(request, settings) > 0) return;
  throw new SpinneyError(
    'too-many-sessions',
    `${settings.maxSessions} sessions are running, which is the limit.`,
    'Stop, merge or discard one, or raise the "maxSessions" setting.',
  );
}

/** What is left of a worktree's setup, which falls to the session that it was made for. */
async function stepsBefore(request: Request, session: Session, worktree: Worktree): Promise<Step[]> {
  const { workspace, repository } = request;
  const others = workspace.sessions.inWorktree(worktree.id).filter((other) => other !== session);
  if (!worktree.pendingSetup || (others.length > 0 && session.record.name !== worktree.name)) return [];
  const settings = await request.settings();
  if (worktree.pendingSetup === 'all') await requireTrust(workspace.project, settings, 'setupCommand');
  const steps = await repository.hold.unlocked(() => planSetup(repository, worktree, settings));
  if (steps.length === 0) await amend(repository, worktree, { pendingSetup: null });
  return steps;
}

/** Brings what it has from the main checkout up to date, and saves what its links lead to. */
async function refreshShared({ workspace, repository, settings }: Request, worktree: Worktree): Promise<void> {
  await ensurePort(repository, worktree);
  if (worktree.links.some(isEnvFile) && (await settings()).envFiles === 'copy')
    await copyLinkedEnvFiles(repository, worktree);
  await refreshCopies(repository, worktree);
  await workspace.shared.look();
}

/** Where a session's program runs. */
export async function folderOf(workspace: Workspace, session: Session): Promise<string> {
  const top = session.worktree?.path ?? workspace.project.root;
  const below = join(top, session.record.subfolder);
  // A folder that git does not track is missing from a new worktree.
  return isWithin(below, top) && (await statIfPresent(below))?.isDirectory() ? below : top;
}

interface Start {
  size?: Size;
  /** Text for the top of its pane. */
  notice?: string;
  task?: Headless;
  /** Called once nothing can refuse the start, and before its setup or its program has printed anything. */
  onStart?: () => void;
}

async function startProgram(request: Request, session: Session, start: Start = {}): Promise<void> {
  const { size, notice, task, onStart } = start;
  const { project, log } = request.workspace;
  const { name, command, prompt, host } = session.record;
  const { worktree } = session;
  if (worktree) await requireHealthy(project, worktree);
  const steps = worktree ? await stepsBefore(request, session, worktree) : [];
  if (worktree) await refreshShared(request, worktree);
  const adapt = (env: Environment): Promise<Environment> =>
    paneEnvironment(project, env, prompt === null ? {} : { SPINNEY_PROMPT: prompt });
  const warned = new Set<string>();
  const environment = (pane?: SetupPane, cwd?: string): Promise<Environment> => {
    const warn = (line: string): void => {
      if (!warned.has(line)) pane?.print(line, 'warning');
      warned.add(line);
    };
    const order = { adapt, cwd, warn, signal: pane?.signal };
    return worktree ? worktreeEnvironment(request.repository, worktree, order) : adapt(request.env);
  };

  // Only after setup, which may make the folder, the program and a venv.
  const findProgram = async (pane?: SetupPane): Promise<Program> => {
    if (host) return prepareOnHost(request, session, host, await environment());
    const cwd = await folderOf(request.workspace, session);
    const env = await environment(pane, cwd);
    await requireProgram(command, env, cwd);
    const program = await prepareAgent(request, session, { cwd, env }, task !== undefined);
    return task?.wrap(program) ?? program;
  };
  const noteFailure = (error: unknown): never => {
    task?.fail(error);
    throw error;
  };
  session.task = undefined;
  task?.attach(session);
  if (worktree && (steps.length > 0 || (await hasEnvironmentToLoad(request.repository, worktree)))) {
    const prepare = async (pane: SetupPane): Promise<Program> => {
      if (steps.length > 0) await new SetupRun(request, worktree, pane, () => environment(pane)).through(steps, !task);
      return findProgram(pane);
    };
    onStart?.();
    session.startAfter((pane) => prepare(pane).catch(noteFailure), size);
  } else {
    session.start(await findProgram(), size);
    onStart?.();
  }
  // Before anything is awaited, or the program could print first.
  if (notice) session.showPiped(`${notice.split('\n').map(printable).join('\n')}\n`);
  log.info(`${name} started`);
}

/** Starts a new session. If it cannot start, the worktree `madeForIt` goes too. */
export async function launchSession(
  request: Request,
  description: NewSession,
  { madeForIt, ...start }: Start & { madeForIt?: Worktree },
): Promise<Session> {
  const { workspace } = request;
  const session = workspace.sessions.draft(description);
  try {
    await startProgram(request, session, start);
  } catch (error) {
    if (madeForIt) await takeBackWorktree(request.repository, madeForIt);
    throw error;
  }
  await workspace.sessions.add(session);
  await workspace.updateLock(session);
  return session;
}

/** Starts an ended session again, where it ran before and in the same conversation. A first prompt that it got is not repeated. */
export async function restartSession(request: Request, session: Session): Promise<void> {
  const { workspace } = request;
  requireRoom(request, await request.settings());
  await startProgram(request, session);
  await workspace.updateLock(session);
  await workspace.sessions.save();
}
