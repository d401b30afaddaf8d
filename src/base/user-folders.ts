import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';

export function homeOf(env: NodeJS.ProcessEnv): string {
  return env.HOME ?? homedir();
}

function chosen(configured: string | undefined, fallback: string): string {
  return configured && isAbsolute(configured) ? configured : fallback;
}

export function configHome(env: NodeJS.ProcessEnv): string {
  return chosen(env.XDG_CONFIG_HOME, join(homeOf(env), '.config'));
}

/** For what belongs to no one repository. */
export function sharedStateDir(env: NodeJS.ProcessEnv): string {
  return join(chosen(env.XDG_STATE_HOME, join(homeOf(env), '.local', 'state')), 'spinney');
}

/** Expands a leading `~`, `$NAME` and `${NAME}` as a shell would. Undefined if one of those variables is empty. */
export function expandPath(path: string, env: NodeJS.ProcessEnv): string | undefined {
  let isWhole = true;
  const expanded = path.replace(/^~(?=\/|$)|\$([a-z_]\w*)|\$\{([a-z_]\w*)\}/gi, (_, bare?: string, braced?: string) => {
    const name = bare ?? braced ?? 'HOME';
    const value = name === 'HOME' ? homeOf(env) : env[name];
    isWhole &&= !!value;
    return value ?? '';
  });
  return isWhole ? expanded : undefined;
}

/** Where Copilot CLI records a conversation. */
export function copilotTranscript(id: string, env: NodeJS.ProcessEnv): string {
  return join(env.COPILOT_HOME || join(homeOf(env), '.copilot'), 'session-state', id, 'events.jsonl');
}
