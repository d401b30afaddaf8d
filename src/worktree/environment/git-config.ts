import { appendFile, mkdir, readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { type Environment, GIT_TRACE_FOLDER } from '../../base/environment.ts';
import { readIfPresent } from '../../base/files.ts';
import { GIT_SHIM_SCRIPT } from '../../base/install.ts';
import type { Project } from '../../base/project.ts';
import { replaceIfDifferent } from '../../base/state-file.ts';
import { configHome } from '../../base/user-folders.ts';
import { settingVariables } from '../../git/config.ts';
import type { Git } from '../../git/git.ts';
import { pathStartingWith } from '../../os/search-path.ts';
import { hasAllHooks, hooksPlace } from '../git-hooks/hooks-folder.ts';
import type { Repository } from '../repository.ts';
import { adminDir } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';

// bin/git-shim knows these names too.
const OWN_CONFIG = 'spinney-own-config';

export function shimFolder({ stateDir }: Project): string {
  return join(stateDir, 'spinney-git');
}

/** Where git logs the commands that run in worktrees. */
export function traceFolder({ stateDir }: Project): string {
  return join(stateDir, GIT_TRACE_FOLDER);
}

/** Holds the settings that were made in a worktree, and apply only there. */
export function ownConfigFile(project: Project, worktree: Worktree): string {
  return join(adminDir(project, worktree), OWN_CONFIG);
}

export const literally = (path: string): string => path.replace(/[\\*?[\] ]/g, '\\$&');

function coreSetting(name: string, value: string): string {
  return `[core]\n\t${name} = "${value.replace(/["\\]/g, '\\$&')}"\n`;
}

export function excludesSetting(file: string): string {
  return coreSetting('excludesFile', file);
}

export function sharedConfigFile({ commonDir }: Project): string {
  return join(commonDir, 'config');
}

export async function readSharedConfig(project: Project): Promise<string> {
  return (await readIfPresent(sharedConfigFile(project))) ?? '';
}

/** Git would follow an absolute core.hooksPath into the main checkout. That is still better than to skip a hook. */
async function ownHooksSetting({ project, git }: Repository, worktree: Worktree): Promise<string> {
  // A quick look first, since few projects have one.
  if (!/hooksPath\s*=\s*"?[/~]/i.test(await readSharedConfig(project))) return '';
  const hooksPath = await git.ask(['config', '--type=path', 'core.hooksPath']);
  const place = hooksPath && hooksPlace(project, hooksPath);
  return place && (await hasAllHooks(project, worktree.path, place)) ? coreSetting('hooksPath', place) : '';
}

/** The variables that, added to `env`, have git read one more config file in one worktree. */
export function includeVariables(env: Environment, admin: string, config: string): Environment {
  return settingVariables(env, [[`includeIf.gitdir:${literally(admin)}.path`, config]]);
}

/** The file that core.excludesFile names for a worktree, or git's default one. */
export async function excludesFileOf(git: Git, { path }: Worktree, env: NodeJS.ProcessEnv): Promise<string> {
  const configured = await git.ask(['config', '--type=path', 'core.excludesFile']);
  return resolve(path, configured ?? join(configHome(env), 'git', 'ignore'));
}

/**
 * Writes the config that git reads in a worktree's panes alone. It has `git add -A` pass over our links and copies.
 * info/exclude would hide those in the main checkout too, so they are added to a copy of the user's global excludes.
 */
export async function writeGitConfig(repository: Repository, worktree: Worktree): Promise<string> {
  const { project, git, env } = repository;
  const { links, copies, brought } = worktree;
  const admin = adminDir(project, worktree);
  const [excludes, config] = [join(admin, 'spinney-excludes'), join(admin, 'spinney-config')];
  // An excludes file cannot name a path with a line break.
  const hidden = [...links, ...Object.keys(copies), ...brought].filter((path) => !/[\r\n]/.test(path));
  let text = `${await ownHooksSetting(repository, worktree)}[include]\n\tpath = ${OWN_CONFIG}\n`;
  if (hidden.length > 0) {
    const file = await excludesFileOf(git, worktree, env);
    const usersOwn = (await readIfPresent(file).catch(() => '')) ?? '';
    const rules = [usersOwn, ...hidden.map((path) => `/${literally(path)}`), ''];
    await replaceIfDifferent(excludes, rules.join('\n'), { fsync: false });
    text += excludesSetting(excludes);
  }
  await replaceIfDifferent(config, text, { fsync: false });
  // An agent's sandbox protects only files that exist.
  await appendFile(ownConfigFile(project, worktree), '');
  return config;
}

/** A copy, so that it outlasts an upgrade that moves Spinney while sessions run. Returns the folder. */
export async function installScript(script: string, folder: string, name: string): Promise<string> {
  await mkdir(folder, { recursive: true });
  await replaceIfDifferent(join(folder, name), await readFile(script, 'utf8'), { mode: 0o700, fsync: false });
  return folder;
}

/** The variables that give a worktree a git config of its own, on top of the shared one. */
export async function gitVariables(repository: Repository, worktree: Worktree, env: Environment): Promise<Environment> {
  if (worktree.adminId === null) return {};
  const admin = adminDir(repository.project, worktree);
  const [config, shim] = await Promise.all([
    writeGitConfig(repository, worktree),
    installScript(GIT_SHIM_SCRIPT, shimFolder(repository.project), 'git'),
  ]);
  const own = { PATH: pathStartingWith(shim, env), SPINNEY_ADMIN_DIR: admin, ...includeVariables(env, admin, config) };
  if (env.GIT_TRACE2) return own;
  await mkdir(traceFolder(repository.project), { recursive: true });
  return { ...own, GIT_TRACE2: traceFolder(repository.project), GIT_TRACE2_BRIEF: '1' };
}
