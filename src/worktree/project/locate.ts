import { realpath, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { SpinneyError } from '../../base/errors.ts';
import { orAbsent, readIfPresent, withoutSlash } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { nonEmptyLines } from '../../base/text.ts';
import { Git, oldGit, requireNewEnough } from '../../git/git.ts';

/** Git's messages are read only in this language. */
const ENGLISH = { LC_ALL: 'C' };
const NO_REPOSITORY = /not a git repository \(/;

export interface Location {
  project: Project;
  /** Where the folder lies within its checkout; empty at the top. */
  subfolder: string;
  /** That checkout and git's folder for it, if it is a linked worktree. */
  linked?: { path: string; admin: string };
}

/** Finds the project around a folder, which may be a subfolder, a linked worktree, a submodule or a bare repository. */
export async function locateProject(folder: string, env: NodeJS.ProcessEnv): Promise<Location> {
  if (!(await orAbsent(stat(folder)))?.isDirectory())
    throw new SpinneyError('no-folder', `There is no folder ${folder}.`, 'Give -C a folder in a git repository.');
  const git = Git.around(folder, env);
  // Outside a checkout only the last of these fails, and the others are still printed.
  const questions = ['--git-common-dir', '--git-dir', '--show-prefix', '--show-toplevel'];
  const { stdout, stderr } = await git.attempt(['rev-parse', '--path-format=absolute', ...questions]);
  const [found, gitDir, prefix = '', top] = stdout.split('\n');
  const common = found || (await refusedBareRepository(git, env, stderr));
  if (common.startsWith('--')) throw oldGit();

  const commonDir = await realpath(common);
  const checkout = gitDir === common && top ? { root: top, bare: false } : await mainCheckoutOf(git, commonDir);
  const root = await realpath(checkout.root);
  const project = { ...checkout, root, commonDir, hasGit: true, stateDir: join(commonDir, 'spinney') };
  const linked = gitDir && top && gitDir !== common ? { path: top, admin: gitDir } : undefined;
  return { project, subfolder: withoutSlash(prefix), linked };
}

async function mainCheckoutOf(git: Git, commonDir: string): Promise<Pick<Project, 'root' | 'bare'>> {
  const setting = (...args: string[]): Promise<string | undefined> =>
    git.with({ GIT_DIR: commonDir }).ask(['config', ...args]);
  const [bare, configured] = await Promise.all([setting('--bool', 'core.bare'), setting('core.worktree')]);
  // A submodule's git folder lies inside its parent's, and says where its checkout is.
  if (configured) return { root: resolve(commonDir, configured), bare: false };
  const parent = dirname(commonDir);
  if (basename(commonDir) === '.git') return { root: parent, bare: bare === 'true' };
  // In the common bare layout, a `.git` file beside the repository points at it.
  const pointer = await readIfPresent(join(parent, '.git')).catch(() => undefined);
  const pointsHere = pointer && resolve(parent, pointer.replace('gitdir:', '').trim()) === commonDir;
  return pointsHere ? { root: parent, bare: bare === 'true' } : { root: commonDir, bare: true };
}

/**
 * With `safe.bareRepository=explicit`, git opens a bare repository only by name. The setting guards against one that
 * came inside a clone, with a stranger's config, so one that is tracked stays closed. Throws if there is none to open.
 */
async function refusedBareRepository(git: Git, env: NodeJS.ProcessEnv, complaint: string): Promise<string> {
  const { stderr } = await git.with(ENGLISH).attempt(['rev-parse']);
  if (NO_REPOSITORY.test(stderr)) throw notARepository(git.cwd);
  const [, bare] = /cannot use bare repository '(.*)' \(safe\.bareRepository/s.exec(stderr) ?? [];
  if (bare) {
    const outside = Git.around(dirname(bare), env).with(ENGLISH);
    const tracked = await outside.about([basename(bare)]).attempt(['ls-files']);
    if (tracked.exitCode === 0 ? tracked.stdout === '' : NO_REPOSITORY.test(tracked.stderr)) return bare;
  }
  throw notARepository(git.cwd, nonEmptyLines(complaint));
}

function notARepository(folder: string, said?: string[]): SpinneyError {
  return new SpinneyError(
    'not-a-repository',
    said ? `git cannot open a repository at ${folder}.` : `${folder} is not in a git repository.`,
    'Run spinney inside one, name one with -C DIR, reach one with "spinney host add", or start one here with: git init',
    said,
  );
}

/** Checked before a server starts, so that a repository we cannot work in gets no files of ours. */
export async function requireUsable(project: Project, env: NodeJS.ProcessEnv): Promise<void> {
  if (!project.hasGit) return;
  const git = Git.of(project, env);
  const [, commit] = await Promise.all([requireNewEnough(git), git.run(['rev-list', '-1', '--all'])]);
  if (commit) return;
  throw new SpinneyError(
    'no-commits',
    `${project.root} has no commits yet, and a worktree starts from one.`,
    'Make the first: git add -A && git commit --allow-empty -m "First commit"',
  );
}
