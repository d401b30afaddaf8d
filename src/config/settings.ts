import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { pick } from 'es-toolkit';
import { reportOf } from '../base/errors.ts';
import { orAbsent } from '../base/files.ts';
import type { Project } from '../base/project.ts';
import { configHome, expandPath } from '../base/user-folders.ts';
import type { ParsedSettings } from './parse-settings.ts';
import type { AgentSettings, SettingsFile } from './schema.ts';

export const DEFAULTS = {
  worktreeDir: '.spinney/worktrees',
  branchPrefix: 'worktree-',
  envFiles: 'copy' as NonNullable<SettingsFile['envFiles']>,
  install: true,
  spare: 'auto' as NonNullable<SettingsFile['spare']>,
  mergeStrategy: 'merge' as NonNullable<SettingsFile['mergeStrategy']>,
  resolveConflicts: true,
  followPullRequests: true,
  scrollback: 5000,
  maxSessions: 100,
  maxWorking: 5,
  maxDepth: 3,
  trashDays: 14,
  trashMegabytes: 5000,
  checkpointMegabytes: 2000,
};

/** A repository must not decide what its user's keys do. */
export const USER_ONLY_KEYS = ['prefix', 'keys', 'directKeys', 'mouse', 'notify', 'editor', 'agentsMay'] as const;

/** These make Spinney run a program, so in project.json they need the user's approval. */
const KEYS_THAT_RUN = ['agents', 'setupCommand', 'checkCommand', 'checkAhead', 'devCommand', 'hooks'] as const;

type Defaults = typeof DEFAULTS;

/** `worktreeDir` is absolute here. */
export interface Settings extends Omit<SettingsFile, keyof Defaults>, Defaults {
  agents: Record<string, AgentSettings>;
  /** No file sets `worktreeDir`. */
  mayLieBeside: boolean;
  /** What project.json asks us to run. It takes effect only once approved: see trust.ts. */
  needsTrust: Pick<SettingsFile, (typeof KEYS_THAT_RUN)[number]>;
  warnings: string[];
}

export function userSettingsPath(env: NodeJS.ProcessEnv): string {
  return join(configHome(env), 'spinney', 'config.json');
}

export const PROJECT_SETTINGS = '.spinney/project.json';

export function projectSettingsPath(project: Project): string {
  return join(project.root, PROJECT_SETTINGS);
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
  const written = local.values.worktreeDir ?? user.values.worktreeDir;
  const worktreeDir = written && expandPath(written, env);
  if (written && !worktreeDir)
    warnings.push(
      `"worktreeDir" is ignored, because a variable in "${written}" is not set. Set it, or write the path out.`,
    );
  return {
    ...merged,
    worktreeDir: resolve(project.root, worktreeDir ?? DEFAULTS.worktreeDir),
    mayLieBeside: worktreeDir === undefined,
    agents: { ...user.values.agents, ...local.values.agents },
    needsTrust: pick(local.values, KEYS_THAT_RUN),
    warnings,
  };
}

export async function readSettingsFile(path: string): Promise<ParsedSettings> {
  // Loaded late, since building the schema is a good part of the UI's start.
  const loadParser = () => import('./parse-settings.ts');
  const bytes = await orAbsent(readFile(path)).catch(async (error: unknown) => {
    throw (await loadParser()).badSettings(`${path} cannot be read: ${reportOf(error).message}`);
  });
  return bytes ? (await loadParser()).decodeSettings(bytes, path) : { values: {}, warnings: [] };
}
