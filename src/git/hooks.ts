import type { Environment } from '../base/environment.ts';
import { configEntries } from '../base/git-config-list.ts';
import type { Git } from './git.ts';

export interface HookSettings {
  hooksPath?: string;
  /** Newer gits also run hooks that are set in the config. */
  configured: { name: string; event: string }[];
  /** Their events and commands. */
  entries: [key: string, value: string][];
}

const HOOK_KEYS = '^(core\\.hookspath|hook\\..*\\.(event|command))$';

export async function readHookSettings(git: Git): Promise<HookSettings> {
  const all = configEntries((await git.ask(['config', '-z', '--type=path', '--get-regexp', HOOK_KEYS])) ?? '');
  const entries = all.filter(([key]) => key.startsWith('hook.'));
  const configured = entries
    .filter(([key]) => key.endsWith('.event'))
    .map(([key, event]) => ({ name: key.slice('hook.'.length, -'.event'.length), event }));
  return { hooksPath: all.findLast(([key]) => key.startsWith('core.'))?.[1], configured, entries };
}

/** The variables that, added to `env`, give git these settings. Unlike `-c`, they take any key. */
export function settingVariables(env: NodeJS.ProcessEnv, settings: [key: string, value: string][]): Environment {
  const count = Number(env.GIT_CONFIG_COUNT) || 0;
  const numbered = settings.flatMap(([key, value], at) => [
    [`GIT_CONFIG_KEY_${count + at}`, key],
    [`GIT_CONFIG_VALUE_${count + at}`, value],
  ]);
  return { GIT_CONFIG_COUNT: `${count + settings.length}`, ...Object.fromEntries(numbered) };
}
