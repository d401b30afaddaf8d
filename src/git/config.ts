import type { Environment } from '../base/environment.ts';
import { configEntries } from '../base/git-config-list.ts';
import type { Git } from './git.ts';

export type Setting = [key: string, value: string];

export interface HookSettings {
  hooksPath?: string;
  /** Newer gits also run hooks that are set in the config. */
  configured: { name: string; event: string }[];
  /** Their events and commands. */
  entries: Setting[];
}

export const HOOK_KEYS = '^(core\\.hookspath|hook\\..*\\.(event|command))$';

/** The settings whose keys match a pattern, in the order in which git reads them. */
export async function readConfig(git: Git, pattern: string, ...options: string[]): Promise<Setting[]> {
  return configEntries((await git.ask(['config', '-z', ...options, '--get-regexp', pattern])) ?? '');
}

export async function readHookSettings(git: Git): Promise<HookSettings> {
  const all = await readConfig(git, HOOK_KEYS, '--type=path');
  const entries = all.filter(([key]) => key.startsWith('hook.'));
  const configured = entries
    .filter(([key]) => key.endsWith('.event'))
    .map(([key, event]) => ({ name: key.slice('hook.'.length, -'.event'.length), event }));
  return { hooksPath: all.findLast(([key]) => key.startsWith('core.'))?.[1], configured, entries };
}

/** The git command that runs a hook, if there is one. */
export function hookCommand(event: string, args: string[] = []): string[] {
  return ['hook', 'run', '--ignore-missing', event, '--', ...args];
}

/** The variables that, added to `env`, give git these settings. Unlike `-c`, they take any key. */
export function settingVariables(env: NodeJS.ProcessEnv, settings: Setting[]): Environment {
  const count = Number(env.GIT_CONFIG_COUNT) || 0;
  const numbered = settings.flatMap(([key, value], at) => [
    [`GIT_CONFIG_KEY_${count + at}`, key],
    [`GIT_CONFIG_VALUE_${count + at}`, value],
  ]);
  return { GIT_CONFIG_COUNT: `${count + settings.length}`, ...Object.fromEntries(numbered) };
}
