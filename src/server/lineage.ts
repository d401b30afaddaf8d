import { type Environment, omitVariables } from '../base/environment.ts';
import { SpinneyError } from '../base/errors.ts';
import { TICKET_VARIABLE } from '../base/sandbox.ts';
import type { Settings } from '../config/settings.ts';
import { agentOf } from './agents/conversation.ts';
import type { Request } from './request.ts';
import type { Session } from './sessions/session.ts';
import type { Workspace } from './workspace.ts';

/** What agents set for the commands that they run. It would tie a new agent to the old, or turn git's hooks off. */
const SET_FOR_TOOLS =
  /^(CLAUDE|CODEX_|GEMINI_CLI|GIT_|GH_P|GCM_|DBUS_)|^(AI_AGENT|PAGER|SSH_ASKPASS|DISPLAY|NO_COLOR)$/;

/** Agents strip and add variables for their tools, hooks and MCP servers, so such a client stands for the agent's pane. */
export function environmentBehind({ sessions }: Workspace, env: Environment, isSandboxed: boolean): Environment {
  const session = sessions.find(env.SPINNEY_SESSION_ID ?? '');
  const pane = session?.launched?.env;
  // A sandbox's proxies and temporary folder would be of no use outside it.
  const hasNoSay = env.SPINNEY_MCP || isSandboxed;
  if (!pane || !(hasNoSay || agentOf(session.record).profile.hasHooks)) return env;
  const chosen = hasNoSay ? {} : omitVariables(env, (name) => SET_FOR_TOOLS.test(name));
  return { ...pane, ...chosen, SPINNEY_SESSION_ID: session.record.id };
}

/** The pipes lead out of a sandbox, so they serve only our own sessions, and each under its own name. */
export function requireTicket({ sessions }: Workspace, env: Environment): void {
  const session = sessions.find(env.SPINNEY_SESSION_ID ?? '');
  const ticket = session?.launched?.env?.[TICKET_VARIABLE];
  if (ticket && ticket === env[TICKET_VARIABLE]) return;
  throw new SpinneyError(
    'out-of-reach',
    'From inside a sandbox, only a session of this project can use its server. Nothing was changed.',
    "Run the command with the session's SPINNEY_ variables as they were, or outside the sandbox.",
  );
}

/** The session in whose pane the client runs. */
export function callerOf({ workspace, env }: Request): Session | undefined {
  return env.SPINNEY_SESSION_ID ? workspace.sessions.find(env.SPINNEY_SESSION_ID) : undefined;
}

/** The same, unless that is a shell that the user started, where it is the user who types, and not in a sandbox. */
export function callingAgent(request: Request): Session | undefined {
  const caller = callerOf(request);
  return caller && (request.isSandboxed || caller.record.depth > 0 || !agentOf(caller.record).isShell)
    ? caller
    : undefined;
}

/** Where a new session belongs. A task is its caller's child even if the caller is the user's shell. */
export function lineageOf(
  request: Request,
  { maxDepth }: Settings,
  isTask = false,
): { parent?: Session; depth: number } {
  const parent = isTask ? callerOf(request) : callingAgent(request);
  const depth = parent ? parent.record.depth + 1 : 0;
  if (depth <= maxDepth) return { parent, depth };
  throw new SpinneyError(
    'too-deep',
    `${parent?.record.name} may not start sessions: they would be nested ${depth} deep, and the limit is ${maxDepth}.`,
    'Do this work in the session itself, or have the user raise the "maxDepth" setting.',
  );
}
