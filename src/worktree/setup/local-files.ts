import { basename } from 'node:path';
import { MANAGER_CONFIGS } from './package-managers.ts';

/** What a tool reads beside a project, and people keep out of git. Without it, the tool silently uses its defaults. */
const TOOL_CONFIGS = [
  ...MANAGER_CONFIGS,
  ...['.dev.vars', '.flaskenv'],
  ...['gradle.properties', 'local.properties', '.mvn/maven.config', '.mvn/settings.xml'],
  ...['nuget.config', 'NuGet.config', 'NuGet.Config', 'CMakeUserPresets.json', 'user.bazelrc', '.bazelrc.user'],
  ...['.tool-versions', 'mise.toml', '.mise.toml', 'mise.local.toml', '.mise.local.toml', 'lefthook-local.yml'],
  ...['compose', 'docker-compose'].flatMap((name) => [`${name}.override.yaml`, `${name}.override.yml`]),
];

export function isEnvFile(entry: string): boolean {
  return !entry.endsWith('/') && basename(entry).startsWith('.env');
}

/** The tools' configs that an entry of git's is, or as a folder may hold. */
export function toolConfigsAt(entry: string): string[] {
  if (!entry.endsWith('/')) return TOOL_CONFIGS.some((config) => `/${entry}`.endsWith(`/${config}`)) ? [entry] : [];
  const folder = `${basename(entry)}/`;
  return TOOL_CONFIGS.filter((config) => config.startsWith(folder)).map((config) => entry + basename(config));
}
