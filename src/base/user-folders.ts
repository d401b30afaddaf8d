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
