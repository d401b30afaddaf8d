import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Launch, planLaunch, requireProgram, whyPromptWaits } from '../agents/launch.ts';
import { type Choice, resolveChoice, SHELL } from '../agents/profiles.ts';
import { SpinneyError } from '../base/errors.ts';
import { exists, isWithin } from '../base/files.ts';
import type { Project } from '../base/project.ts';
import { shortId } from '../base/text.ts';
import type { Settings } from '../config/settings.ts';
import { requireTrust } from '../config/trust.ts';
import type { Params } from '../protocol/api.ts';
import { createWorktree } from '../worktree/create.ts';
import { missingHooksFolder } from '../worktree/doctor.ts';
import { chooseHome } from '../worktree/home.ts';
import { candidateNames, numbered } from '../worktree/names.ts';
import { isOpaque } from '../worktree/records.ts';
import { chooseStartPoint, type StartPoint } from '../worktree/start-point.ts';
import { startFromParent } from './family/start.ts';
import { launchSession, requireRoom } from './launch.ts';
import { lineageOf } from './lineage.ts';
import { chooseName } from './naming.ts';
import type { HostLaunch } from './remote-session.ts';
import type { Request } from './request.ts';
import type { Session } from './sessions/session.ts';
import { codeOf, requireTrustedCode, type Use } from './strangers-code.ts';
import type { Headless } from './tasks/headless.ts';

interface Purpose {
  isTask?: boolean;
  task?: Headless;
  onHost?: HostLaunch;
}

/** Makes a session, and a worktree for it unless told otherwise. Call it with the lock held. */
export function createSession(
  request: Request,
  params: Params<'new'>,
  isTask = params.asChild,
  task?: Headless,
): Promise<Session> {
  return create(request, params, { isTask, task });
}

/** Makes a plain session on a host. Call it with the lock held. */
export function createOnHost(request: Request, params: Params<'new'>, onHost: HostLaunch): Promise<Session> {
  return create(request, params, { isTask: params.asChild, onHost });
}

async function create(request: Request, params: Params<'new'>, purpose: Purpose): Promise<Session> {
  const session = await placeAndLaunch(request, params, purpose);
  const unheard = whyPromptWaits(session.record as Choice, params.prompt);
  if (unheard) request.notify({ level: 'warning', text: unheard });
  return session;
}

async function placeAndLaunch(
  request: Request,
  params: Params<'new'>,
  { isTask, task, onHost }: Purpose,
): Promise<Session> {
  const { workspace, repository } = request;
  const settings = await request.settings();
  requireRoom(request, settings);
  if (onHost) await requireTrustedAgent(request, settings, onHost);
  const { promptArgs, ...choice } = onHost ?? (await chooseProgram(request, settings, params, task !== undefined));
  if (task) task.args = promptArgs;
  const { parent, ...place } = lineageOf(request, settings, isTask);
  const description = {
    ...place,
    parent: parent?.record.id ?? null,
    ...choice,
    prompt: params.prompt || null,
    pendingArgs: task ? [] : promptArgs,
    subfolder: params.subfolder ?? '',
    scrollback: params.scrollback ?? settings.scrollback,
  };

  const { size, notice } = params;
  if (params.plain || params.in !== undefined) {
    // A task without a worktree of its own must not take an isolated session's edits to the main checkout.
    const beside = params.in ?? (task && parent?.record.id);
    const neighbour =
      beside === undefined ? undefined : await request.workspace.sessions.claim(request.repository, beside);
    const worktree = neighbour?.worktree;
    const name = await chooseName(request, params.name, numbered(task ? 'task' : (worktree?.name ?? 'shell')));
    const placed = { ...description, name, worktreeId: worktree?.id ?? null };
    return launchSession(request, placed, { size, notice, task });
  }

  const start = task?.start ?? (await chooseStart(request, settings, params.from, parent));
  const runsAgent = choice.profile !== null && choice.agent !== SHELL;
  const use = { ...originOf(start, parent), setsUp: !params.noSetup, runsAgent };
  // A start that a swarm or a race hands over was asked about before its first task.
  if (!task?.start) await requireTrustedCode(request, settings, [use]);
  if (!params.noSetup) await requireTrust(workspace.project, settings, 'setupCommand');
  if (task) task.start = start;
  // Again, since others may have started while the parent's files were read.
  requireRoom(request, settings);
  const name = await chooseName(request, params.name, candidateNames(params.prompt), settings);
  const worktree = await createWorktree(repository, { ...settings, name, start, noSetup: params.noSetup });
  const isElsewhere = !worktree.hooked && !isWithin(worktree.path, settings.worktreeDir);
  const why = isElsewhere ? await explainPlace(workspace.project, settings) : '';
  const onStart = (): void => {
    if (worktree.hooked) return;
    const detail = [shortId(start.commit), start.difference].filter(Boolean).join(', ');
    request.notify({ level: 'info', text: `${name} starts from ${start.source} (${detail}).${why}` });
  };
  const placed = { ...description, name, worktreeId: worktree.id };
  const session = await launchSession(request, placed, { size, notice, task, onStart, madeForIt: worktree });
  // Setup may yet make that folder.
  const hooksFolder =
    session.state === 'running' && !isOpaque(worktree) && (await missingHooksFolder(repository.git, worktree.path));
  if (hooksFolder)
    request.notify({
      level: 'warning',
      text: `${name} lacks ${hooksFolder}, so its commits skip your git hooks. See "spinney doctor".`,
    });
  return session;
}

/** Where a start's code came from. */
export function originOf(start: StartPoint, parent?: Session): Omit<Use, 'setsUp'> {
  const parents = start.inherited && parent?.worktree;
  const { commit, source } = start;
  return parents ? { ...codeOf(parents), source } : { commit, source, isOnTarget: !start.isExact && !start.inherited };
}

/** The first time, why worktrees do not lie where they usually do. It joins another notice, since the UI shows one at a time. */
async function explainPlace(project: Project, settings: Settings): Promise<string> {
  const told = join(project.stateDir, 'told-of-place');
  const home = (await exists(told)) ? undefined : await chooseHome(project, settings);
  if (!home?.clash) return '';
  await writeFile(told, '');
  return ` Worktrees go in ${home.folder}, because ${home.clash} would trip over them inside the project. To choose the place, set "worktreeDir".`;
}

/** A child starts from its parent's work, unless told otherwise. */
export async function chooseStart(
  request: Request,
  settings: Settings,
  from?: string,
  parent?: Session,
): Promise<StartPoint> {
  const inherited = parent && from === undefined ? await startFromParent(request, parent) : undefined;
  return inherited ?? startPointFor(request, settings, from);
}

export async function startPointFor(
  { workspace, repository }: Request,
  settings: Settings,
  from?: string,
): Promise<StartPoint> {
  if (workspace.project.hasGit) return chooseStartPoint(repository.git, settings.target, from);
  if (settings.hooks?.WorktreeCreate && from === undefined) return { commit: '', target: null, source: '' };
  throw new SpinneyError(
    'not-a-repository',
    `${workspace.project.root} is not a git repository.`,
    'Use a host with --host, set "hooks.WorktreeCreate" and leave out --from, or start a plain session with --no-worktree.',
  );
}

async function requireTrustedAgent(
  { workspace }: Request,
  settings: Settings,
  { agent, profile }: Launch,
): Promise<void> {
  const isProjects = profile !== null && Object.hasOwn(settings.needsTrust.agents ?? {}, agent);
  if (isProjects) await requireTrust(workspace.project, settings, 'agents');
}

/** Sessions run outside the sandbox of whoever starts them. An agent has a sandbox of its own, and a command has none. */
function requireNoEscape({ isSandboxed }: Request, launch: Launch): void {
  if (!isSandboxed || (launch.profile !== null && !resolveChoice(launch).isShell)) return;
  throw new SpinneyError(
    'not-for-agents',
    'From inside a sandbox only an agent can be started: a command or a shell would run outside the sandbox.',
    'Start an agent with --prompt, run the command yourself, or ask to run this one outside the sandbox.',
  );
}

export async function chooseProgram(
  request: Request,
  settings: Settings,
  params: Params<'new'>,
  isHeadless: boolean,
): Promise<Launch> {
  const { project } = request.workspace;
  const launch = await planLaunch({ ...params, isHeadless }, settings, request.env, project.root);
  requireNoEscape(request, launch);
  await requireTrustedAgent(request, settings, launch);
  // A path can be checked only in the worktree. A name can be now, before anything is made.
  if (!launch.command[0]?.includes('/')) await requireProgram(launch.command, request.env, project.root);
  return launch;
}
