import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import type { Project } from '../base/project.ts';
import { type AgentSettings, DEFAULTS, type SettingsFile, USER_ONLY_KEYS } from './schema.ts';
import { readSettingsFile } from './settings-file.ts';

export interface Settings extends Omit<SettingsFile, keyof typeof DEFAULTS> {
  /** Absolute. */
  worktreeDir: string;
  branchPrefix: string;
  scrollback: number;
  maxSessions: number;
  trashDays: number;
  agents: Record<string, AgentSettings>;
  /** What project.json asks us to run. It takes effect only once approved: see trust.ts. */
  needsTrust: Pick<SettingsFile, 'agents'>;
  warnings: string[];
}

export function userSettingsPath(env: NodeJS.ProcessEnv): string {
  const configured = env.XDG_CONFIG_HOME;
  const folder = configured && isAbsolute(configured) ? configured : join(env.HOME ?? homedir(), '.config');
  return join(folder, 'spinney', 'config.json');
}

export function projectSettingsPath(project: Project): string {
  return join(project.root, '.spinney', 'project.json');
}

/** Read afresh for each operation, so that a change applies without a restart. */
export async function loadSettings(project: Project, env: NodeJS.ProcessEnv): Promise<Settings> {
  const [userPath, projectPath] = [userSettingsPath(env), projectSettingsPath(project)];
  const [user, local] = await Promise.all([readSettingsFile(userPath), readSettingsFile(projectPath)]);
  const warnings = [...user.warnings, ...local.warnings];
  for (const key of USER_ONLY_KEYS.filter((key) => key in local.values)) {
    warnings.push(`${projectPath}: "${key}" is ignored there. Set it in ${userPath}.`);
    delete local.values[key];
  }
  const merged = { ...DEFAULTS, ...user.values, ...local.values };
  const worktreeDir = merged.worktreeDir.replace(/^~(?=\/|$)/, () => env.HOME ?? homedir());
  return {
    ...merged,
    worktreeDir: resolve(project.root, worktreeDir),
    agents: { ...user.values.agents, ...local.values.agents },
    needsTrust: local.values.agents ? { agents: local.values.agents } : {},
    warnings,
  };
}
