// What it takes for git to work inside an agent's own sandbox.

import { watch } from 'node:fs';
import { mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import type { AgentPlace, GitAccess } from '../../agents/profile.ts';
import type { Environment } from '../../base/environment.ts';
import { errnoOf } from '../../base/errors.ts';
import { foldersOf, orAbsent, readIfPresent, statIfPresent } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { writeInFolder } from '../../base/state-file.ts';
import { isPlaceholder, PLACEHOLDER_NAMES } from '../../git/snapshot/sandbox-placeholders.ts';
import { excludesFileOf, excludesSetting, includeVariables, literally } from '../../worktree/environment/git-config.ts';
import type { Repository } from '../../worktree/repository.ts';
import { adminDir } from '../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import type { Log } from '../process/log.ts';
import type { Session } from '../sessions/session.ts';

/** Of the shared git folder, what a commit writes. */
const WRITTEN = ['objects', 'refs/heads', 'reftable', 'logs', 'lfs', 'rr-cache'];
/** Git makes these when it first needs them, and a sandbox can neither open nor close a folder that is not there. */
const MADE_LATE = ['hooks', 'info', 'modules', 'lfs'];
/**
 * What may stay writable beside those: refs, and what comes and goes. A sandbox puts an empty file in the place of a
 * protected one that has gone, which git would take for a lock or an unfinished merge.
 */
const UNPROTECTED = /^(refs|packed-refs.*|shallow|gc\..*|.*\.lock|rebase-.*|sequencer|(?!HEAD$)[A-Z_]+)$/;
/** In a worktree's own admin folder, what leads git to a config, and what is ours. */
const PROTECTED_IN_ADMIN = /^(commondir|gitdir|config\.worktree|spinney.*)$/;

async function foldersAmong(paths: string[]): Promise<string[]> {
  const stats = await Promise.all(paths.map(statIfPresent));
  return paths.filter((_, at) => stats[at]?.isDirectory());
}

/**
 * An agent must not write this config, so a sandbox would put a stand-in there for each command. When one command's
 * stand-in goes as another command starts, that one fails.
 */
async function reserveWorktreeConfig(gitFolder: string): Promise<void> {
  const comment = "# Made by Spinney, so that agents' sandboxes can keep this file read-only.\n";
  await writeFile(join(gitFolder, 'config.worktree'), comment, { flag: 'wx' }).catch((error: unknown) => {
    if (errnoOf(error) !== 'EEXIST') throw error;
  });
}

/** What an agent's sandbox must open for git to work in a worktree, and what it must keep closed. */
export async function gitAccessOf({ project, git }: Repository, worktree: Worktree): Promise<GitAccess> {
  const { commonDir } = project;
  const admin = adminDir(project, worktree);
  const shared = (name: string): string => join(commonDir, name);
  // That folder's mere presence turns rerere on.
  const hasRerere = (await git.ask(['config', '--type=bool', 'rerere.enabled'])) === 'true';
  const missing = [...MADE_LATE, ...(hasRerere ? ['rr-cache'] : [])];
  await Promise.all(missing.map((name) => orAbsent(mkdir(shared(name), { recursive: true }))));
  await Promise.all([commonDir, admin].map(reserveWorktreeConfig));

  const entries = await readdir(commonDir, { withFileTypes: true });
  const closed = entries.filter(({ name }) => !WRITTEN.includes(name) && !UNPROTECTED.test(name));
  const own = (await readdir(admin, { withFileTypes: true })).filter(({ name }) => PROTECTED_IN_ADMIN.test(name));
  // A link in an open folder could be replaced, so no sandbox can protect what it leads to.
  const canOpen = !closed.some((entry) => entry.isSymbolicLink());
  const pathsIn = (folder: string, found: typeof entries): string[] =>
    found.filter((entry) => !entry.isSymbolicLink()).map(({ name }) => join(folder, name));
  const needsLock = !entries.some(({ name }) => name === 'reftable');
  return {
    admin,
    writable: [admin, ...(await foldersAmong(WRITTEN.map(shared)))],
    lockFolder: needsLock && canOpen ? commonDir : undefined,
    readOnly: [...pathsIn(commonDir, closed), ...pathsIn(admin, own)],
  };
}

/**
 * A `commondir` file in the shared git folder would lead git to a config that the agent wrote. No sandbox can forbid
 * that name, since its empty stand-in would break the main checkout. So one that appears is set aside.
 */
export async function rejectRedirect(project: Project, log: Log): Promise<void> {
  const file = join(project.commonDir, 'commondir');
  await orAbsent(rename(file, join(project.stateDir, 'rejected-commondir'))).catch((error: unknown) =>
    log.error(`removing ${file}`, error),
  );
}

/** The same, for as long as a session's program runs. */
export function rejectRedirects(project: Project, session: Session, log: Log): void {
  const reject = (): void => void rejectRedirect(project, log);
  session.once('launch', () => {
    session.once('over', reject);
    try {
      const watcher = watch(project.commonDir, { persistent: false }, (_, name) => name === 'commondir' && reject());
      watcher.on('error', (error) => log.error(`watching ${project.commonDir}`, error));
      session.once('over', () => watcher.close());
    } catch (error) {
      log.error(`watching ${project.commonDir}`, error);
    }
  });
}

/** Where an agent's sandbox may put placeholders, and the ignore file that hides them. */
export interface Placeholders {
  top: string;
  cwd: string;
  excludes: string;
  /** The user's own ignore file, whose place that one takes. */
  replaced: string;
}

/** Ignore rules for the placeholders that are there, and with the sandbox on for those that a command will bring. */
async function rulesFor(top: string, cwd: string, isSandboxed: boolean): Promise<string[]> {
  const folders = ['', ...foldersOf(`${relative(top, cwd)}/`).filter(Boolean)];
  const paths = folders.flatMap((folder) => PLACEHOLDER_NAMES.map((name) => join(folder, name)));
  const stats = await Promise.all(paths.map((path) => statIfPresent(join(top, path))));
  return paths
    .filter((_, at) => (stats[at] ? isPlaceholder(stats[at]) : isSandboxed))
    .flatMap((path) => [`/${literally(path)}`, `!/${literally(path)}/`]);
}

/** Call it before each command that the agent may run: a file that has become real must not stay hidden. */
export async function refreshPlaceholderRules(placeholders: Placeholders, isSandboxed: boolean): Promise<void> {
  const { top, cwd, excludes, replaced } = placeholders;
  const rules = await rulesFor(top, cwd, isSandboxed);
  // Last, so that a folder which the user ignores stays ignored.
  await writeInFolder(excludes, [...rules, (await readIfPresent(replaced).catch(() => '')) ?? ''].join('\n'));
}

/** Has the agent's own git pass over placeholders. In the sandbox they are devices, at which `git add -A` gives up. */
export async function hidePlaceholders(
  { project, git }: Repository,
  worktree: Worktree,
  { cwd, env, folder }: AgentPlace & { folder: string },
  isSandboxed: boolean,
): Promise<{ env: Environment; placeholders: Placeholders }> {
  const [excludes, config] = [join(folder, 'git-excludes'), join(folder, 'git-config')];
  const panesConfig = Object.fromEntries(Object.entries(env).filter(([name]) => name.startsWith('GIT_CONFIG_')));
  const replaced = await excludesFileOf(git.at(worktree.path).with(panesConfig), worktree, env);
  const placeholders = { top: worktree.path, cwd, excludes, replaced };
  await refreshPlaceholderRules(placeholders, isSandboxed);
  await writeInFolder(config, excludesSetting(excludes));
  return { env: includeVariables(env, adminDir(project, worktree), config), placeholders };
}

/** One placeholder is the shared config's lock. Left by a kill, it would fail each `git config` in the main checkout. */
export function unlockConfigAfter(project: Project, session: Session, log: Log): void {
  const lock = join(project.commonDir, 'config.lock');
  const unlock = async (): Promise<void> => {
    if (isPlaceholder(await statIfPresent(lock))) await rm(lock, { force: true });
  };
  session.once('over', () => void unlock().catch((error: unknown) => log.error(`removing ${lock}`, error)));
}
