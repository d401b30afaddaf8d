import type { Environment } from '../base/environment.ts';
import { configEntries } from '../base/git-config-list.ts';
import type { Git } from './git.ts';

export interface HookSettings {
  hooksPath?: string;
  /** Newer gits also run hooks that are set in the config. */
  configured: { name: string; event: string }[];
}

export async function readHookSettings(git: Git): Promise<HookSettings> {
  const found = await git.ask([
    'config',
    '-z',
    '--type=path',
    '--get-regexp',
    '^(core\\.hookspath|hook\\..*\\.event)$',
  ]);
  const settings: HookSettings = { configured: [] };
  for (const [key, value] of configEntries(found ?? '')) {
    if (key.startsWith('core.')) settings.hooksPath = value;
    else settings.configured.push({ name: key.slice('hook.'.length, -'.event'.length), event: value });
  }
  return settings;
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
