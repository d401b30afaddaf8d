// The first step of making a session: every check, and every choice but its name. Nothing is made here.

import { type Launch, planLaunch, requireProgram } from '../../agents/launch.ts';
import { resolveChoice, SHELL } from '../../agents/profiles.ts';
import { SpinneyError } from '../../base/errors.ts';
import type { Project } from '../../base/project.ts';
import type { Settings } from '../../config/settings.ts';
import { requireTrust } from '../../config/trust.ts';
import { currentBranch } from '../../git/refs.ts';
import type { Params } from '../../protocol/api.ts';
import type { SplitKind } from '../../protocol/sessions.ts';
import { commitCurrentWork } from '../../worktree/children/parent.ts';
import type { Fill, Placement } from '../../worktree/create/create.ts';
import { candidateNames, nameAfterBranch, nameAfterIssue, numbered } from '../../worktree/create/names.ts';
import { chooseStartPoint, type StartPoint } from '../../worktree/create/start-point.ts';
import { planCopy, sourceAround } from '../../worktree/create/with-changes.ts';
import type { Repository } from '../../worktree/repository.ts';
import { requireHealthy } from '../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { agentOf } from '../agents/conversation.ts';
import { type CodeUse, codeOf, requireTrustedCode } from '../project/trusted-code.ts';
import { type Caller, callingAgent } from '../rpc/caller.ts';
import { splitName } from '../sessions/names.ts';
import type { Session } from '../sessions/session.ts';
import type { NewSession, Sessions } from '../sessions/sessions.ts';
import type { HostLaunch } from './on-host.ts';
import { startOnNamedBranch } from './origins.ts';
import { type FetchedPullRequest, markIfFromFork, startOnPullRequest } from './pull-request.ts';

export interface SessionPlan {
  settings: Settings;
  /** The one that was typed, if any. */
  name?: string;
  record: Omit<NewSession, 'name' | 'worktreeId'>;
  /** A new worktree from `start`, or else a place that exists: a worktree, the main checkout or a folder on a host. */
  place:
    | { start: StartPoint; fill?: Fill; noSetup?: boolean; defaultName?: string }
    | { start?: never; worktree?: Worktree; defaultName: string };
}

interface Purpose {
  /** Its program, as chosen by what a host has. */
  onHost?: HostLaunch;
  /** It runs headless. */
  isTask?: boolean;
  /** From a swarm or a race, which has asked whether to trust it. */
  givenStart?: StartPoint;
  /** What `fetchFirst` gave. */
  fetched?: FetchedPullRequest;
  split?: SplitKind;
  /** It is only being queued, so it needs no room yet. */
  isForLater?: boolean;
}

/** Call it with the lock held. */
export async function planSession(
  sessions: Sessions,
  caller: Caller,
  params: Params<'new'>,
  { onHost, isTask = false, givenStart, fetched, split = params.split, isForLater }: Purpose = {},
): Promise<SessionPlan> {
  const { repository } = caller;
  const { name, prompt, subfolder = '', noSetup } = params;
  const settings = await caller.settings();
  if (!isForLater) requireRoom(sessions, settings);
  if (onHost) await requireTrustedAgent(repository.project, settings, onHost);
  const { promptArgs, ...program } =
    onHost ?? (await chooseProgram(caller, settings, { ...params, isHeadless: isTask }));
  const { parent, depth } = nestingOf(caller, settings, isTask || params.asChild);
  const record = {
    ...program,
    parent: parent?.record.id ?? null,
    depth,
    prompt: prompt || null,
    pendingArgs: promptArgs,
    subfolder,
    scrollback: params.scrollback ?? settings.scrollback,
  };

  if (params.plain || params.in !== undefined) {
    // A task without a worktree of its own must not take an isolated session's edits to the main checkout.
    const beside = isTask ? parent?.record.id : params.in;
    const neighbour = beside === undefined ? undefined : await sessions.claim(repository, beside);
    const worktree = neighbour?.worktree;
    if (neighbour && split) {
      const owner = (sessions.ownerOf(neighbour) ?? neighbour).record;
      const place = { worktree, defaultName: splitName(owner.name, split) };
      return { settings, name, record: { ...record, agent: split, beside: owner.id }, place };
    }
    return { settings, name, record, place: { worktree, defaultName: isTask ? 'task' : (worktree?.name ?? 'shell') } };
  }
  const chosen: Beginning = givenStart
    ? { start: givenStart }
    : await chooseBeginning(caller, settings, params, { parent, fetched });
  const { start, fill, code = originOf(start, parent) } = chosen;
  const runsAgent = program.profile !== null && program.agent !== SHELL;
  if (!givenStart) await requireTrustedCode(repository, settings, [{ ...code, setsUp: !noSetup, runsAgent }]);
  if (!noSetup) await requireTrust(repository.project, settings, 'setupCommand');
  const { issue } = params;
  const origin = { ...start.origin, issue: issue && { number: issue.number, url: issue.url } };
  const defaultName = issue ? nameAfterIssue(issue) : chosen.defaultName;
  return { settings, name, record, place: { start: { ...start, origin }, fill, noSetup, defaultName } };
}

interface Beginning {
  start: StartPoint;
  fill?: Fill;
  /** Where its code came from, if the start does not say. */
  code?: Omit<CodeUse, 'setsUp'>;
  defaultName?: string;
}

async function chooseBeginning(
  { repository, notify }: Caller,
  settings: Settings,
  { from, branch, withChanges, checkout }: Params<'new'>,
  { parent, fetched }: { parent?: Session; fetched?: FetchedPullRequest },
): Promise<Beginning> {
  if (fetched) {
    const start = await startOnPullRequest(repository, settings, fetched, branch !== undefined);
    return { start, defaultName: `pr-${fetched.pullRequest.number}` };
  }
  if (branch !== undefined) {
    const start = markIfFromFork(repository, settings, await startOnNamedBranch(repository, settings, branch));
    return { start, defaultName: nameAfterBranch(start.branch?.name ?? branch) };
  }
  if (!withChanges) return { start: await chooseStart(repository, settings, from, parent) };
  const source = await sourceAround(repository, checkout);
  // A child starts with its parent's uncommitted work anyway, and in a way that lets it be collected.
  const isParents = parent && source.path === (parent.worktree?.path ?? repository.project.root);
  const inherited = isParents ? await startFromParent(repository, parent) : undefined;
  if (inherited) return { start: inherited };
  const { warnings, ...copy } = await repository.locks.unlocked(() => planCopy(repository, source, settings.target));
  for (const text of warnings) notify({ level: 'warning', text });
  return { ...copy, code: source.worktree && codeOf(source.worktree) };
}

/** The names to try for a new worktree. `others` are the prompts in use. */
export function namesFor({ place, record }: SessionPlan, others: string[]): Generator<string, never> {
  return place.start && place.defaultName ? numbered(place.defaultName) : candidateNames(record.prompt ?? '', others);
}

export function placementOf({ place: { start }, settings }: SessionPlan): Placement | undefined {
  return start && { ...settings, hasBranch: start.branch !== undefined };
}

/** Those that are being made count too. */
export function countRunning(sessions: Sessions): number {
  const awaited = sessions.reservedNames.filter((name) => !sessions.find(name));
  return sessions.all.filter((session) => session.isRunning).length + awaited.length;
}

/** How many more sessions may run. */
export function roomLeft(sessions: Sessions, { maxSessions }: Settings): number {
  return maxSessions - countRunning(sessions);
}

export function requireRoom(sessions: Sessions, settings: Settings): void {
  if (roomLeft(sessions, settings) > 0) return;
  throw new SpinneyError(
    'too-many-sessions',
    `${settings.maxSessions} sessions are running, which is the limit.`,
    'Stop, merge or discard one, or raise the "maxSessions" setting.',
  );
}

/** Where a new session belongs. A task is its caller's child even if the caller is the user's shell. */
export function nestingOf(caller: Caller, { maxDepth }: Settings, isTask = false): { parent?: Session; depth: number } {
  const parent = isTask ? caller.session() : callingAgent(caller);
  const depth = parent ? parent.record.depth + 1 : 0;
  if (depth <= maxDepth) return { parent, depth };
  throw new SpinneyError(
    'too-deep',
    `${parent?.record.name} may not start sessions: they would be nested ${depth} deep, and the limit is ${maxDepth}.`,
    'Do this work in the session itself, or have the user raise the "maxDepth" setting.',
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
  // Sessions run outside the sandbox of whoever starts them. An agent has a sandbox of its own, and a command has none.
  if (caller.isSandboxed && (launch.profile === null || resolveChoice(launch).isShell)) {
    throw new SpinneyError(
      'not-for-agents',
      'From inside a sandbox only an agent can be started: a command or a shell would run outside the sandbox.',
      'Start an agent with --prompt, run the command yourself, or ask to run this one outside the sandbox.',
    );
  }
  await requireTrustedAgent(project, settings, launch);
  // A path can be checked only in the worktree. A name can be now, before anything is made.
  if (!launch.command[0]?.includes('/')) await requireProgram(launch.command, caller.env, project.root);
  return launch;
}

/** An agent that the project defines needs the user's approval. */
async function requireTrustedAgent(project: Project, settings: Settings, { agent, profile }: Launch): Promise<void> {
  const isProjects = profile !== null && Object.hasOwn(settings.needsTrust.agents ?? {}, agent);
  if (isProjects) await requireTrust(project, settings, 'agents');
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

/** The parent's current work, uncommitted files included. Undefined if its child is to start like any session. */
async function startFromParent(repository: Repository, { worktree, record }: Session): Promise<StartPoint | undefined> {
  const { project, git } = repository;
  const { name } = record;
  if (worktree) await requireHealthy(project, worktree);
  else {
    // The user's shell in the main checkout is like any other terminal.
    if (!project.hasGit || project.bare || (record.depth === 0 && agentOf(record).isShell)) return undefined;
    // A hook chooses its own start.
    if ((await repository.hooks()).WorktreeCreate || !(await git.commitOf('HEAD'))) return undefined;
  }
  const target = worktree ? worktree.branch : await currentBranch(git);
  if (!target) return undefined;
  const commit = await repository.locks.unlocked(() => commitCurrentWork(repository, { name, worktree }));
  return { commit, target, source: `the current work of ${name}`, isExact: true, inherited: [commit] };
}

export async function startPointFor(repository: Repository, settings: Settings, from?: string): Promise<StartPoint> {
  const { project, git } = repository;
  if (project.hasGit) return markIfFromFork(repository, settings, await chooseStartPoint(git, settings.target, from));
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
  return parents
    ? { ...codeOf(parents), source }
    : { commit, source, isOnTarget: !start.isExact && !start.inherited, isFromFork: !!start.origin?.fromFork };
}
