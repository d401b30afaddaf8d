// The first step of making a session: every check, and every choice but its name. Nothing is made here.

import { type Launch, planLaunch, requireProgram } from '../../agents/launch.ts';
import { resolveChoice, SHELL } from '../../agents/profiles.ts';
import { SpinneyError } from '../../base/errors.ts';
import type { Project } from '../../base/project.ts';
import type { Settings } from '../../config/settings.ts';
import { requireTrust } from '../../config/trust.ts';
import { currentBranch } from '../../git/refs.ts';
import type { Params } from '../../protocol/api.ts';
import type { TaskOrder } from '../../protocol/tasks/methods.ts';
import { commitCurrentWork } from '../../worktree/children/current-work.ts';
import { chooseStartPoint, type StartPoint } from '../../worktree/create/start-point.ts';
import type { Repository } from '../../worktree/repository.ts';
import { requireHealthy } from '../../worktree/store/health.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { agentOf } from '../agents/conversation.ts';
import { type CodeUse, codeOf, requireTrustedCode } from '../project/trusted-code.ts';
import { type Caller, callingAgent } from '../rpc/caller.ts';
import type { Session } from '../sessions/session.ts';
import type { NewSession, Sessions } from '../sessions/sessions.ts';
import type { HostLaunch } from './on-host.ts';

type PlannedPlace =
  | { kind: 'new-worktree'; start: StartPoint; noSetup?: boolean }
  /** Without a worktree it is the main checkout, or a folder on a host. */
  | { kind: 'existing'; worktree?: Worktree; defaultName: string };

export interface SessionPlan {
  settings: Settings;
  /** The one that was typed, if any. */
  name?: string;
  place: PlannedPlace;
  record: Omit<NewSession, 'name' | 'worktreeId'>;
}

/** How many more sessions may run. */
export function roomLeft(sessions: Sessions, { maxSessions }: Settings): number {
  const awaited = sessions.reservedNames.filter((name) => !sessions.find(name));
  return maxSessions - sessions.all.filter((session) => session.isRunning).length - awaited.length;
}

export function requireRoom(sessions: Sessions, settings: Settings): void {
  if (roomLeft(sessions, settings) > 0) return;
  throw new SpinneyError(
    'too-many-sessions',
    `${settings.maxSessions} sessions are running, which is the limit.`,
    'Stop, merge or discard one, or raise the "maxSessions" setting.',
  );
}

/** For a session that someone can type into. `onHost` has been chosen by what a host has. Call it with the lock held. */
export async function planSession(
  sessions: Sessions,
  caller: Caller,
  params: Params<'new'>,
  onHost?: HostLaunch,
): Promise<SessionPlan> {
  const settings = await caller.settings();
  requireRoom(sessions, settings);
  if (onHost) await requireTrustedAgent(caller.repository.project, settings, onHost);
  const launch = onHost ?? (await chooseProgram(caller, settings, params));
  const nesting = nestingOf(caller, settings, params.asChild);
  const plan = { settings, name: params.name, record: recordFor(params, settings, launch, nesting) };
  if (!params.plain && params.in === undefined)
    return { ...plan, place: await planWorktree(caller, settings, params, launch, nesting.parent) };
  const worktree = params.in === undefined ? undefined : (await sessions.claim(caller.repository, params.in)).worktree;
  return { ...plan, place: { kind: 'existing', worktree, defaultName: worktree?.name ?? 'shell' } };
}

/** For a headless run. A swarm or a race may have `given` it a start. Call it with the lock held. */
export async function planTask(
  sessions: Sessions,
  caller: Caller,
  order: TaskOrder,
  given?: StartPoint,
): Promise<SessionPlan & { promptArgs: string[] }> {
  const settings = await caller.settings();
  requireRoom(sessions, settings);
  const launch = await chooseProgram(caller, settings, { ...order, isHeadless: true });
  const nesting = nestingOf(caller, settings, true);
  const { parent } = nesting;
  // Its prompt is never stored, so no later start can repeat it.
  const record = { ...recordFor(order, settings, launch, nesting), pendingArgs: [] };
  const plan = { settings, name: order.name, record, promptArgs: launch.promptArgs };
  if (!order.plain) return { ...plan, place: await planWorktree(caller, settings, order, launch, parent, given) };
  // A task without a worktree of its own must not take an isolated session's edits to the main checkout.
  const worktree = parent && (await sessions.claim(caller.repository, parent.record.id)).worktree;
  return { ...plan, place: { kind: 'existing', worktree, defaultName: 'task' } };
}

function recordFor(
  { prompt, subfolder = '', scrollback }: Params<'new'>,
  settings: Settings,
  { promptArgs, ...program }: Launch,
  { parent, depth }: Nesting,
): SessionPlan['record'] {
  return {
    ...program,
    parent: parent?.record.id ?? null,
    depth,
    prompt: prompt || null,
    pendingArgs: promptArgs,
    subfolder,
    scrollback: scrollback ?? settings.scrollback,
  };
}

async function planWorktree(
  caller: Caller,
  settings: Settings,
  { from, noSetup }: Params<'new'>,
  { profile, agent }: Launch,
  parent?: Session,
  given?: StartPoint,
): Promise<PlannedPlace> {
  const { repository } = caller;
  const start = given ?? (await chooseStart(repository, settings, from, parent));
  const use = { ...originOf(start, parent), setsUp: !noSetup, runsAgent: profile !== null && agent !== SHELL };
  // A swarm or a race has asked about its start before its first task.
  if (!given) await requireTrustedCode(repository, settings, [use]);
  if (!noSetup) await requireTrust(repository.project, settings, 'setupCommand');
  return { kind: 'new-worktree', start, noSetup };
}

export interface Nesting {
  parent?: Session;
  depth: number;
}

/** Where a new session belongs. A task is its caller's child even if the caller is the user's shell. */
export function nestingOf(caller: Caller, { maxDepth }: Settings, isTask = false): Nesting {
  const parent = isTask ? caller.session() : callingAgent(caller);
  const depth = parent ? parent.record.depth + 1 : 0;
  if (depth <= maxDepth) return { parent, depth };
  throw new SpinneyError(
    'too-deep',
    `${parent?.record.name} may not start sessions: they would be nested ${depth} deep, and the limit is ${maxDepth}.`,
    'Do this work in the session itself, or have the user raise the "maxDepth" setting.',
  );
}

/** The parent's current work, uncommitted files included. Undefined if its child is to start like any session. */
export async function startFromParent(repository: Repository, parent: Session): Promise<StartPoint | undefined> {
  const { worktree } = parent;
  const { name } = parent.record;
  if (worktree) await requireHealthy(repository.project, worktree);
  const target = worktree ? worktree.branch : await branchOfMainCheckout(repository, parent);
  if (!target) return undefined;
  const commit = await repository.locks.unlocked(() => commitCurrentWork(repository, { name, worktree }));
  return { commit, target, source: `the current work of ${name}`, isExact: true, inherited: [commit] };
}

/** Null unless an agent's child can start from the main checkout. The user's shell there is like any other terminal. */
async function branchOfMainCheckout(repository: Repository, { record }: Session): Promise<string | null> {
  const { hasGit, bare } = repository.project;
  if (!hasGit || bare || (record.depth === 0 && agentOf(record).isShell)) return null;
  // A hook chooses its own start.
  if ((await repository.hooks()).WorktreeCreate || !(await repository.git.commitOf('HEAD'))) return null;
  return currentBranch(repository.git);
}

/** An agent that the project defines needs the user's approval. */
export async function requireTrustedAgent(
  project: Project,
  settings: Settings,
  { agent, profile }: Launch,
): Promise<void> {
  const isProjects = profile !== null && Object.hasOwn(settings.needsTrust.agents ?? {}, agent);
  if (isProjects) await requireTrust(project, settings, 'agents');
}

/** Sessions run outside the sandbox of whoever starts them. An agent has a sandbox of its own, and a command has none. */
function requireNoEscape({ isSandboxed }: Caller, launch: Launch): void {
  if (!isSandboxed || (launch.profile !== null && !resolveChoice(launch).isShell)) return;
  throw new SpinneyError(
    'not-for-agents',
    'From inside a sandbox only an agent can be started: a command or a shell would run outside the sandbox.',
    'Start an agent with --prompt, run the command yourself, or ask to run this one outside the sandbox.',
  );
}

/** What a new session is to run on this machine. */
export async function chooseProgram(
  caller: Caller,
  settings: Settings,
  wanted: Parameters<typeof planLaunch>[0],
): Promise<Launch> {
  const { project } = caller.repository;
  const launch = await planLaunch(wanted, settings, caller.env, project.root);
  requireNoEscape(caller, launch);
  await requireTrustedAgent(project, settings, launch);
  // A path can be checked only in the worktree. A name can be now, before anything is made.
  if (!launch.command[0]?.includes('/')) await requireProgram(launch.command, caller.env, project.root);
  return launch;
}

/** A child starts from its parent's work, unless told otherwise. */
export async function chooseStart(
  repository: Repository,
  settings: Settings,
  from?: string,
  parent?: Session,
): Promise<StartPoint> {
  const inherited = parent && from === undefined ? await startFromParent(repository, parent) : undefined;
  return inherited ?? startPointFor(repository, settings, from);
}

export async function startPointFor(
  { project, git }: Repository,
  settings: Settings,
  from?: string,
): Promise<StartPoint> {
  if (project.hasGit) return chooseStartPoint(git, settings.target, from);
  if (settings.hooks?.WorktreeCreate && from === undefined) return { commit: '', target: null, source: '' };
  throw new SpinneyError(
    'not-a-repository',
    `${project.root} is not a git repository.`,
    'Use a host with --host, set "hooks.WorktreeCreate" and leave out --from, or start a plain session with --no-worktree.',
  );
}

/** Where a start's code came from. */
export function originOf(start: StartPoint, parent?: Session): Omit<CodeUse, 'setsUp'> {
  const parents = start.inherited && parent?.worktree;
  const { commit, source } = start;
  return parents ? { ...codeOf(parents), source } : { commit, source, isOnTarget: !start.isExact && !start.inherited };
}
