import { createHash } from 'node:crypto';
import { realpath } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { exists, isWithin } from '../base/files.ts';
import type { Project } from '../base/project.ts';
import { sharedStateDir } from '../base/user-folders.ts';
import { hostsFile } from '../ssh/host-list.ts';
import { PROJECT_SETTINGS, readSettingsFile, userSettingsPath } from './settings.ts';

function projectAt(root: string, env: NodeJS.ProcessEnv): Project {
  const stateDir = join(sharedStateDir(env), 'projects', createHash('sha256').update(root).digest('hex').slice(0, 16));
  return { root, stateDir, commonDir: stateDir, bare: false, hasGit: false };
}

/** The project that a folder becomes when a host is added there. */
export async function plainProjectAt(folder: string, env: NodeJS.ProcessEnv): Promise<Project> {
  return projectAt(await realpath(folder), env);
}

async function rootAround(folder: string, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  // A worktree may hold its own copy of project.json, and need not lie inside its project.
  if (env.SPINNEY_PROJECT && env.SPINNEY_WORKTREE && isWithin(folder, env.SPINNEY_WORKTREE)) return env.SPINNEY_PROJECT;
  for (let root = folder; root !== dirname(root); root = dirname(root)) {
    if (await exists(join(root, PROJECT_SETTINGS))) return root;
    if (await exists(hostsFile(projectAt(root, env)))) return root;
  }
  return (await readSettingsFile(userSettingsPath(env))).values.hooks?.WorktreeCreate ? folder : undefined;
}

/** A project under some other version control, or none, whose worktrees are made by the user's hooks or on hosts. */
export async function findPlainProject(
  given: string,
  env: NodeJS.ProcessEnv,
): Promise<{ project: Project; subfolder: string } | undefined> {
  const folder = await realpath(given);
  const root = await rootAround(folder, env);
  if (!root || (await exists(join(root, '.git')))) return undefined;
  return { project: projectAt(root, env), subfolder: isWithin(folder, root) ? relative(root, folder) : '' };
}
