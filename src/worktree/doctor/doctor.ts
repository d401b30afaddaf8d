import { stat } from 'node:fs/promises';
import { isAbsolute, join, relative, resolve } from 'node:path';
import { SpinneyError } from '../../base/errors.ts';
import { exists, isWithin, orAbsent } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { abridged, plural } from '../../base/text.ts';
import type { Git } from '../../git/git.ts';
import { requireNewEnough } from '../../git/git.ts';
import { findAdoptable } from '../adopt/find.ts';
import type { WorktreeDirSettings } from '../create/placement.ts';
import { chooseWorktreeDir } from '../create/placement.ts';
import { placeInCheckout } from '../project/init.ts';
import type { Repository } from '../repository.ts';
import { brokenError, problemWith } from '../store/admin-folder.ts';
import { findClashes } from './clashes.ts';

const MAX_NAMES = 5;

export interface Finding {
  check: string;
  level: 'ok' | 'warning' | 'problem';
  message: string;
  fix: string | null;
}

/** Changes nothing, and runs git in the main checkout only. */
export async function diagnose(
  repository: Repository,
  settings: WorktreeDirSettings & { target?: string },
): Promise<Finding[]> {
  const worktrees = await checkWorktrees(repository);
  if (!repository.project.hasGit) return worktrees;
  const version = await checkGitVersion(repository.git);
  const hooks = version.level === 'ok' ? [await checkGitHooks(repository)] : [];
  const { folder } = await chooseWorktreeDir(repository.project, settings);
  return [
    version,
    ...worktrees,
    ...(await mentionAdoptable(repository, settings.target)),
    ...hooks,
    ...(await checkClashes(repository.project, folder)),
  ];
}

function passed(check: string, message: string): Finding {
  return { check, level: 'ok', message, fix: null };
}

function failed(check: string, { message, hint }: SpinneyError): Finding {
  return { check, level: 'problem', message, fix: hint };
}

async function checkGitVersion(git: Git): Promise<Finding> {
  try {
    return passed('git', `git ${await requireNewEnough(git)} is new enough.`);
  } catch (error) {
    if (error instanceof SpinneyError) return failed('git', error);
    throw error;
  }
}

async function checkWorktrees({ project, store: { worktrees } }: Repository): Promise<Finding[]> {
  const errors = await Promise.all(worktrees.map((worktree) => brokenError(project, worktree)));
  const findings = errors.flatMap((error) => (error ? failed('worktrees', error) : []));
  if (findings.length > 0) return findings;
  return [passed('worktrees', `${plural(worktrees.length, 'worktree')}, none broken.`)];
}

async function mentionAdoptable(repository: Repository, target?: string): Promise<Finding[]> {
  const paths = (await findAdoptable(repository, async () => target).catch(() => [])).map(({ path }) => path);
  if (paths.length === 0) return [];
  const message = `"spinney adopt PATH" can make a session of ${abridged(paths, MAX_NAMES).join(', ')}.`;
  return [passed('other-worktrees', message)];
}

async function checkClashes(project: Project, worktreeDir: string): Promise<Finding[]> {
  const check = 'test-runners';
  const folder = await placeInCheckout(project, worktreeDir);
  if (!folder) return [passed(check, 'Worktrees lie outside the files of the main checkout.')];
  const clashes = await findClashes(project.root, folder);
  if (clashes.length === 0) return [passed(check, `No test runner was found that would search ${folder}.`)];
  const move = '"worktreeDir" to a folder outside the repository.';
  return clashes.map(({ message, setting }) => {
    return { check, level: 'warning', message, fix: setting ? `${setting}, or set ${move}` : `Set ${move}` };
  });
}

/** The relative core.hooksPath, if the main checkout has that folder and `checkout` does not. */
export async function missingHooksFolder(git: Git, checkout: string): Promise<string | undefined> {
  const folder = await relativeHooksFolder(git);
  return folder && !(await hasFolder(checkout, folder)) ? folder : undefined;
}

/** Git resolves a relative core.hooksPath in each checkout, and says nothing when the folder is not there. */
async function checkGitHooks({ project, store, git }: Repository): Promise<Finding> {
  const check = 'git-hooks';
  const folder = await relativeHooksFolder(git);
  if (!folder) return passed(check, 'Worktrees run the same git hooks as the main checkout.');

  const having: string[] = [];
  const lacking: string[] = [];
  for (const worktree of store.worktrees) {
    if (worktree.adminId === null || (await problemWith(project, worktree))) continue;
    ((await hasFolder(worktree.path, folder)) ? having : lacking).push(worktree.name);
  }
  // What exists is the best evidence: an install or setupCommand may make the folder.
  if (having.length > 0 && lacking.length === 0) return passed(check, `Every worktree has the git hooks in ${folder}.`);

  const path = resolve(project.root, folder);
  const outOfReach = project.bare || !isWithin(path, project.root) || isWithin(path, project.commonDir);
  const remedy = outOfReach
    ? `Make the path absolute: git config core.hooksPath "${path}"`
    : await remedyForNewWorktrees(git, relative(project.root, path) || '.');
  if (!remedy && lacking.length === 0) return passed(check, `New worktrees get the git hooks in ${folder}.`);
  const where = lacking.length > 0 ? abridged(lacking, MAX_NAMES).join(', ') : 'a new worktree';
  const message = `core.hooksPath is ${folder}, which is missing from ${where}, so commits there skip the git hooks.`;
  const fix = remedy ?? `Copy ${folder} there from the main checkout. New worktrees get it already.`;
  return { check, level: 'warning', message, fix };
}

/** Nothing, if a checkout or .worktreeinclude already brings the folder. */
async function remedyForNewWorktrees(git: Git, folder: string): Promise<string | undefined> {
  const lists = async (...options: string[]): Promise<boolean> =>
    (await git.about([folder]).fields(['ls-files', '-z', ...options])).length > 0;
  const orMakeIt = 'or have the install or "setupCommand" make it.';
  if (await lists('--cached')) return undefined;
  // .worktreeinclude copies only what git ignores.
  if (!(await lists('--others', '--ignored', '--exclude-standard'))) {
    return `Commit ${folder}, or ignore it and list it in .worktreeinclude, ${orMakeIt}`;
  }
  const includes = join(git.cwd, '.worktreeinclude');
  if ((await exists(includes)) && (await lists('--others', '--ignored', `--exclude-from=${includes}`)))
    return undefined;
  return `Add the line /${folder}/ to .worktreeinclude, ${orMakeIt}`;
}

async function relativeHooksFolder(git: Git): Promise<string | undefined> {
  // The type makes git expand a leading ~.
  const folder = await git.ask(['config', '--type=path', '--get', 'core.hooksPath']);
  return folder && !isAbsolute(folder) && (await hasFolder(git.cwd, folder)) ? folder : undefined;
}

async function hasFolder(checkout: string, folder: string): Promise<boolean> {
  return (await orAbsent(stat(resolve(checkout, folder))))?.isDirectory() ?? false;
}
