import { randomUUID } from 'node:crypto';

/**
 * Known only to one session's programs, which show it when they call through a pipe. Codex withholds from its commands
 * any variable that is named as a key, a secret or a token.
 */
export const TICKET_VARIABLE = 'SPINNEY_TICKET';

/** What Claude Code and Codex set for a command that they confine. */
const MARKS = ['SANDBOX_RUNTIME', 'CODEX_SANDBOX', 'CODEX_SANDBOX_NETWORK_DISABLED'];

export function newTicket(): Record<string, string> {
  return { [TICKET_VARIABLE]: randomUUID() };
}

export function isOfSandbox(env: NodeJS.ProcessEnv): boolean {
  return MARKS.some((name) => env[name]) || /^sandbox-exec$|gemini-cli/.test(env.SANDBOX ?? '');
}
