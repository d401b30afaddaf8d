// The first step of making a session: every check, and every choice but its name. Nothing is made here.

import type { Launch } from '../../agents/launch.ts';
import { SHELL } from '../../agents/profiles.ts';
import { SpinneyError } from '../../base/errors.ts';
import type { Settings } from '../../config/settings.ts';
import { requireTrust } from '../../config/trust.ts';
import type { Params } from '../../protocol/api.ts';
import type { TaskOrder } from '../../protocol/tasks/methods.ts';
import type { StartPoint } from '../../worktree/create/start-point.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { type Nesting, nestingOf } from '../children/parent.ts';
import { requireTrustedCode } from '../project/trusted-code.ts';
import type { Caller } from '../rpc/caller.ts';
import type { Session } from '../sessions/session.ts';
import type { NewSession, Sessions } from '../sessions/sessions.ts';
import type { HostLaunch } from './on-host.ts';
import { chooseProgram, requireTrustedAgent } from './program.ts';
import { chooseStart, originOf } from './start-point.ts';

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
