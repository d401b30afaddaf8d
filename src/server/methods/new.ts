import { type Launch, planLaunch, requireProgram } from '../../agents/launch.ts';
import { SpinneyError } from '../../base/errors.ts';
import { shortId } from '../../base/text.ts';
import { projectSettingsPath, type Settings } from '../../config/settings.ts';
import { isTrusted } from '../../config/trust.ts';
import type { Params } from '../../protocol/api.ts';
import type { Session } from '../../sessions/session.ts';
import { createWorktree } from '../../worktree/create.ts';
import { candidateNames, numbered } from '../../worktree/names.ts';
import { chooseStartPoint } from '../../worktree/start-point.ts';
import { describeNow } from '../describe.ts';
import { launchSession, requireRoom, restartSession } from '../launch.ts';
import { chooseName } from '../naming.ts';
import type { Handler, Request } from '../request.ts';

export const newSession: Handler<'new'> = async (request, params) => {
  const { workspace } = request;
  const session = await request.enqueue(async () => {
    const existing = params.reopen && params.name ? workspace.sessions.find(params.name) : undefined;
    return existing ? reopen(request, existing, params) : create(request, params);
  });
  return describeNow(request, session);
};

async function reopen(request: Request, session: Session, params: Params<'new'>): Promise<Session> {
  const { name } = session.record;
  if (params.agent ?? params.command ?? params.prompt ?? params.from ?? params.plain ?? params.in) {
    throw new SpinneyError(
      'name-taken',
      `${name} exists already, so the options for a new session would be lost.`,
      `Reopen it with "spinney -w ${name}" alone, or choose another name.`,
    );
  }
  if (!session.isRunning) await restartSession(request, session);
  return session;
}

async function create(request: Request, params: Params<'new'>): Promise<Session> {
  const { workspace, repository } = request;
  const settings = await request.settings();
  requireRoom(request, settings);
  const { agent, command, promptArgs } = await chooseProgram(request, settings, params);
  const description = {
    agent,
    command,
    prompt: params.prompt || null,
    subfolder: params.subfolder ?? '',
    scrollback: params.scrollback ?? settings.scrollback,
  };
  const firstRun = { promptArgs, size: params.size };

  if (params.plain || params.in !== undefined) {
    const worktree = params.in === undefined ? undefined : workspace.worktreeOf(workspace.requireSession(params.in));
    const name = await chooseName(request, params.name, numbered(worktree?.name ?? 'shell'));
    return launchSession(request, { ...description, name, worktreeId: worktree?.id ?? null }, firstRun);
  }

  const name = await chooseName(request, params.name, candidateNames(params.prompt), settings);
  const start = await chooseStartPoint(repository.git, settings.target, params.from);
  const worktree = await createWorktree(repository, { ...settings, name, start });
  const session = await launchSession(request, { ...description, name, worktreeId: worktree.id }, firstRun, worktree);
  request.notify({ level: 'info', text: `${name} starts from ${start.source} (${shortId(start.commit)}).` });
  return session;
}

async function chooseProgram(request: Request, settings: Settings, params: Params<'new'>): Promise<Launch> {
  const { project } = request.workspace;
  const launch = await planLaunch(params, settings, request.env, project.root);
  const isProjects = !params.command && Object.hasOwn(settings.needsTrust.agents ?? {}, launch.agent);
  if (isProjects && !(await isTrusted(project, settings, 'agents'))) {
    throw new SpinneyError(
      'untrusted',
      `${projectSettingsPath(project)} says what "${launch.agent}" runs, and you have not approved that.`,
      'Read the file, then approve it with: spinney trust',
    );
  }
  // A path can be checked only in the worktree. A name can be now, before anything is made.
  if (!launch.command[0]?.includes('/')) await requireProgram(launch.command, request.env, project.root);
  return launch;
}
