import { rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import type { AgentPlace } from '../../agents/profile.ts';
import type { Environment } from '../../base/environment.ts';
import { readIfPresent, statIfPresent } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { writeInFolder } from '../../base/state-file.ts';
import { isPlaceholder, PLACEHOLDER_NAMES } from '../../git/snapshot/sandbox-placeholders.ts';
import { excludesFileOf, excludesSetting, includeVariables, literally } from '../../worktree/environment/git-config.ts';
import type { Repository } from '../../worktree/repository.ts';
import { adminDir } from '../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import type { Log } from '../process/log.ts';
import type { Session } from '../sessions/session.ts';

interface Hiding {
  env: Environment;
  /** Call it before each command that the agent may run: a file that has become real must not stay hidden. */
  refresh(): Promise<void>;
}

/** Ignore rules for the placeholders that are there, and with the sandbox on for those that a command will bring. */
async function rulesFor(top: string, cwd: string, isSandboxed: boolean): Promise<string[]> {
  const parts = relative(top, cwd).split('/').filter(Boolean);
  const folders = ['', ...parts.map((_, at) => join(...parts.slice(0, at + 1)))];
  const paths = folders.flatMap((folder) => PLACEHOLDER_NAMES.map((name) => join(folder, name)));
  const stats = await Promise.all(paths.map((path) => statIfPresent(join(top, path))));
  return paths
    .filter((_, at) => (stats[at] ? isPlaceholder(stats[at]) : isSandboxed))
    .flatMap((path) => [`/${literally(path)}`, `!/${literally(path)}/`]);
}

/** Has the agent's own git pass over placeholders. In the sandbox they are devices, at which `git add -A` gives up. */
export async function hidePlaceholders(
  { project, git }: Repository,
  worktree: Worktree,
  { cwd, env, folder }: AgentPlace & { folder: string },
  isSandboxed: () => Promise<boolean>,
): Promise<Hiding> {
  const [excludes, config] = [join(folder, 'git-excludes'), join(folder, 'git-config')];
  const panesConfig = Object.fromEntries(Object.entries(env).filter(([name]) => name.startsWith('GIT_CONFIG_')));
  const replaced = await excludesFileOf(git.at(worktree.path).with(panesConfig), worktree, env);
  const refresh = async (): Promise<void> => {
    const rules = await rulesFor(worktree.path, cwd, await isSandboxed());
    // Last, so that a folder which the user ignores stays ignored.
    await writeInFolder(excludes, [...rules, (await readIfPresent(replaced).catch(() => '')) ?? ''].join('\n'));
  };
  await refresh();
  await writeInFolder(config, excludesSetting(excludes));
  return { env: includeVariables(env, adminDir(project, worktree), config), refresh };
}

/** One of them is the shared config's lock. Left by a kill, it would fail each `git config` in the main checkout. */
export function unlockConfigAfter(project: Project, session: Session, log: Log): void {
  const lock = join(project.commonDir, 'config.lock');
  const unlock = async (): Promise<void> => {
    if (isPlaceholder(await statIfPresent(lock))) await rm(lock, { force: true });
  };
  session.once('over', () => void unlock().catch((error: unknown) => log.error(`removing ${lock}`, error)));
}
