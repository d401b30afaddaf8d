// A plain session on a host is one of ours whose program is ssh. It needs nothing installed there.

import { type Launch, planLaunchOnHost, programsOf, requireProgram } from '../../agents/launch.ts';
import { holdingPrompt } from '../../agents/modes.ts';
import type { AgentChoice } from '../../agents/profiles.ts';
import { startOnHost } from '../../agents/profiles.ts';
import type { Environment } from '../../base/environment.ts';
import { reportOf, SpinneyError } from '../../base/errors.ts';
import type { Project } from '../../base/project.ts';
import type { Params } from '../../protocol/api.ts';
import type { Program } from '../../protocol/terminal-server.ts';
import { type Host, readHosts, requireHost } from '../../ssh/host-list.ts';
import { logIn, probeHost } from '../../ssh/probe.ts';
import { inTerminalOn } from '../../ssh/ssh.ts';
import { agentOf } from '../agents/conversation.ts';
import { followRun } from '../agents/follow.ts';
import type { Log } from '../process/log.ts';
import type { Caller } from '../rpc/caller.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';

/** What ssh exits with when it fails itself. */
const SSH_FAILED = 255;

/** With the host's path made absolute. */
export type HostLaunch = Launch & { host: Host };

/** Where a new session is to run, if not here. */
async function hostFor(sessions: Sessions, project: Project, params: Params<'new'>): Promise<Host | undefined> {
  const neighbour = params.in === undefined ? undefined : sessions.require(params.in).record;
  if (neighbour?.host || params.host === undefined) return neighbour?.host ?? undefined;
  if (!params.plain || neighbour) {
    throw new SpinneyError(
      'usage',
      neighbour
        ? `${neighbour.name} runs on this machine, and not on ${params.host}.`
        : `An isolated session on ${params.host} is made by the server there.`,
      'Leave out the host, or start a plain session with --no-worktree.',
    );
  }
  return requireHost(await readHosts(project), params.host);
}

/**
 * Chooses the program by what the host has. Undefined for a session that runs here. Call it without the
 * lock, which a stalled host must not hold up.
 */
export async function planOnHost(
  sessions: Sessions,
  caller: Caller,
  params: Params<'new'>,
): Promise<HostLaunch | undefined> {
  const host = await hostFor(sessions, caller.repository.project, params);
  if (!host) return undefined;
  const { env, signal } = caller;
  const settings = await caller.settings();
  const found = await probeHost(host, params.command?.slice(0, 1) ?? programsOf(settings), { env, signal });
  const launch = planLaunchOnHost(params, settings, found);
  const [program = ''] = launch.command;
  if (program === found.shell || found.programs.includes(program))
    return { ...launch, host: { ...host, path: found.folder } };
  throw new SpinneyError(
    'missing-program',
    program.includes('/')
      ? `"${program}" is not an executable file in ${found.folder} on ${host.name}.`
      : `"${program}" is not on the PATH of a login shell on ${host.name}.`,
    `Install it there, or start a shell: spinney new --host ${host.name} --no-worktree --agent shell`,
  );
}

/** Refuses a host that does not answer. One that has a question will put it in the pane. */
export async function requireReachable({ env, signal }: Caller, host: Host): Promise<void> {
  await logIn(host, { env, signal }).catch((error: unknown) => {
    if (!['login-refused', 'host-key'].includes(reportOf(error).code)) throw error;
  });
}

/** In place of `prepareAgent`. */
export async function prepareOnHost(
  log: Log,
  caller: Caller,
  session: Session,
  host: Host,
  env: Environment,
): Promise<Program> {
  const { record } = session;
  const { name, prompt, pendingArgs: promptArgs, conversation: earlier, hasConversed } = record;
  const agent = agentOf(record);
  const { isShell } = agent;
  const given = (promptArgs.length > 0 && (record.pendingPrompt ?? prompt)) || undefined;
  const held = record.plan ? holdingPrompt(agent, given) : {};
  const start = startOnHost(record as AgentChoice, earlier ? { id: earlier.id, hasConversed } : undefined);
  // Once is all that there may be room for.
  const prompted: Environment = prompt && promptArgs.length === 0 ? { SPINNEY_PROMPT: prompt } : {};
  const variables = { COLORTERM: 'truecolor', SPINNEY_SESSION: name, ...prompted };
  const words = [...start.command, ...(held.typedPrompt ? [] : promptArgs)];
  const command = inTerminalOn(host, env, { command: words, variables, isShell });
  await requireProgram(command, env, '/');

  if (hasConversed && !start.conversation) {
    const text = `${name} starts a new conversation. To continue the last one, use ${record.agent}'s own /resume.`;
    caller.notify({ level: 'warning', text });
  }
  record.firstStart ??= Date.now();
  record.conversation = start.conversation ? { id: start.conversation, transcript: '' } : null;
  followRun(caller.repository, log, session, { env, promptArgs, isHeadless: false, ...held });
  return { command, cwd: '/', env };
}

export function isLinkLost({ record }: Session, code: number | null): boolean {
  return record.host !== null && code === SSH_FAILED;
}

/** Through a master, ssh ends without a word when the link is lost. */
export function explainExit(session: Session, code: number | null): void {
  const { host, name } = session.record;
  if (!host || !isLinkLost(session, code)) return;
  session.show(
    `\n\x1b[mssh ended with ${code}, as it does when the link to ${host.name} is lost.\nStart it again with: spinney resume ${host.name}:${name}\n`,
  );
}
