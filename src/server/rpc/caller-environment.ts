import { type Environment, omitVariables } from '../../base/environment.ts';
import { SpinneyError } from '../../base/errors.ts';
import { TICKET_VARIABLE } from '../../base/sandbox.ts';
import { agentOf } from '../agents/conversation.ts';
import type { Sessions } from '../sessions/sessions.ts';

/** What agents set for the commands that they run. It would tie a new agent to the old, or turn git's hooks off. */
const SET_FOR_TOOLS =
  /^(CLAUDE|CODEX_|GEMINI_CLI|GIT_|GH_P|GCM_|DBUS_)|^(AI_AGENT|PAGER|SSH_ASKPASS|DISPLAY|NO_COLOR)$/;

/** Agents strip and add variables for their tools, hooks and MCP servers, so such a client stands for the agent's pane. */
export function environmentBehind(sessions: Sessions, env: Environment, isSandboxed: boolean): Environment {
  const session = sessions.find(env.SPINNEY_SESSION_ID ?? '');
  const pane = session?.launched?.env;
  // A sandbox's proxies and temporary folder would be of no use outside it.
  const hasNoSay = env.SPINNEY_MCP || isSandboxed;
  if (!pane || !(hasNoSay || agentOf(session.record).profile.hasHooks)) return env;
  const chosen = hasNoSay ? {} : omitVariables(env, (name) => SET_FOR_TOOLS.test(name));
  return { ...pane, ...chosen, SPINNEY_SESSION_ID: session.record.id };
}

/** The pipes lead out of a sandbox, so they serve only our own sessions, and each under its own name. */
export function requireTicket(sessions: Sessions, env: Environment): void {
  const session = sessions.find(env.SPINNEY_SESSION_ID ?? '');
  const ticket = session?.launched?.env[TICKET_VARIABLE];
  if (ticket && ticket === env[TICKET_VARIABLE]) return;
  throw new SpinneyError(
    'out-of-reach',
    'From inside a sandbox, only a session of this project can use its server. Nothing was changed.',
    "Run the command with the session's SPINNEY_ variables as they were, or outside the sandbox.",
  );
}
