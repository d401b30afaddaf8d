import { randomUUID } from 'node:crypto';

/**
 * Known only to one session's programs, which show it when they call through a pipe. Codex withholds from its commands
 * any variable that is named as a key, a secret or a token.
 */
export const TICKET_VARIABLE = 'SPINNEY_TICKET';

/**
 * What Claude Code, and Codex on macOS, set for a command that they confine. CODEX_SANDBOX_NETWORK_DISABLED is no sign:
 * a command that the user has let out of the sandbox has it too.
 */
const MARKS = ['SANDBOX_RUNTIME', 'CODEX_SANDBOX'];

export function newTicket(): Record<string, string> {
  return { [TICKET_VARIABLE]: randomUUID() };
}

export function isOfSandbox(env: NodeJS.ProcessEnv): boolean {
  return MARKS.some((name) => env[name]) || /^sandbox-exec$|gemini-cli/.test(env.SANDBOX ?? '');
}
