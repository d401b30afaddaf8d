import { constants } from 'node:fs';
import { access, appendFile, mkdir, readFile, realpath, rm, rmdir, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { SpinneyError } from '../../base/errors.ts';
import { exists, isWithin, listIfPresent, orAbsent, readIfPresent } from '../../base/files.ts';
import { folderBeside, type Project } from '../../base/project.ts';
import { replaceFile } from '../../base/state-file.ts';
import { findClashes } from '../doctor/clashes.ts';
import { ignorePatternFor, placeInCheckout } from '../project/init.ts';
import type { Repository } from '../repository.ts';
import { isPlacedByUs, type Worktree } from '../store/records.ts';

const COMMENT = "# Spinney's worktrees live here.";
/** A folder that ignores itself needs no change to the user's .gitignore, and tools other than git obey it too. */
const IGNORE_ALL = `${COMMENT}\n*\n`;

export interface WorktreeDirSettings {
  worktreeDir: string;
  /** `worktreeDir` is only the default. */
  mayLieBeside?: boolean;
}

interface WorktreeDir {
  folder: string;
  /** The tool of the project's that has it lie beside the main checkout, if one does. */
  clash?: string;
}

/** Another file system is most often a container's own, which goes with the container, and its work with it. */
async function isUsable({ root }: Project, folder: string): Promise<boolean> {
  const nearest = (await exists(folder)) ? folder : dirname(folder);
  try {
    await access(nearest, constants.W_OK | constants.X_OK);
    const [theirs, ours] = await Promise.all([stat(nearest), stat(root)]);
    return theirs.isDirectory() && theirs.dev === ours.dev && !(await exists(join(folder, '.git')));
  } catch {
    return false;
  }
}

/** Where a new worktree goes. */
export async function chooseWorktreeDir(project: Project, settings: WorktreeDirSettings): Promise<WorktreeDir> {
  const { worktreeDir, mayLieBeside } = settings;
  const inside = mayLieBeside && project.hasGit ? await placeInCheckout(project, worktreeDir) : undefined;
  const [clash] = inside ? await findClashes(project.root, inside) : [];
  const folder = folderBeside(project);
  return clash && (await isUsable(project, folder)) ? { folder, clash: clash.name } : { folder: worktreeDir };
}

function excludeFile({ commonDir }: Project): string {
  return join(commonDir, 'info', 'exclude');
}

/** Our entry in info/exclude. In latin1, so that the user's own lines keep their bytes. */
async function exclusionOf(project: Project, dir: string): Promise<{ ours?: string; text: string }> {
  const inside = await placeInCheckout(project, dir);
  const line = inside && ignorePatternFor(inside);
  const text = (await orAbsent(readFile(excludeFile(project), 'latin1'))) ?? '';
  return { text, ours: line && Buffer.from(`\n${COMMENT}\n${line}\n`).toString('latin1') };
}

/** `git clean -x` and `git stash --all` take the folder's own .gitignore away, and leave the worktrees. */
export async function excludeWorktreeDir(project: Project, dir: string): Promise<void> {
  const { ours, text } = await exclusionOf(project, dir);
  if (!ours || text.includes(ours)) return;
  await mkdir(dirname(excludeFile(project)), { recursive: true });
  await appendFile(excludeFile(project), ours, 'latin1');
}

/** Makes the folder that holds our worktrees, hidden from the main checkout's git. Returns it with links resolved. */
export async function prepareWorktreeDir({ project, git }: Repository, configured: string): Promise<string> {
  const isNew = (await mkdir(configured, { recursive: true })) !== undefined;
  const dir = await realpath(configured);
  const ignoreFile = join(dir, '.gitignore');
  // The project may itself lie in a repository, as a submodule does.
  if (isNew && dir === folderBeside(project)) await writeFile(ignoreFile, IGNORE_ALL);
  if (project.bare || !isWithin(dir, project.root) || isWithin(dir, project.commonDir)) return dir;
  const existing = await readIfPresent(ignoreFile);
  if (existing !== IGNORE_ALL) {
    const inside = `:(literal)${relative(project.root, dir) || '.'}`;
    const visible = await git.fields(['ls-files', '-z', '--cached', '--others', '--exclude-standard', '--', inside]);
    // A nested checkout, such as one of our own after `git clean -x`, is listed with a slash.
    if (dir === project.root || visible.some((path) => !path.endsWith('/') && !path.endsWith('/.gitignore'))) {
      const message = `${dir} holds files of the project, so it cannot hold worktrees.`;
      throw new SpinneyError('bad-settings', message, 'Set "worktreeDir" to a folder of its own.');
    }
    // An empty one was cut off by a kill or a full disk, unless the project tracks it to keep the folder.
    const isTruncated = existing === '' && (await git.run(['ls-files', '--', `${inside}/.gitignore`])) === '';
    if (existing === undefined || isTruncated) await writeFile(ignoreFile, IGNORE_ALL);
  }
  await excludeWorktreeDir(project, dir);
  return dir;
}

/** For a worktree that comes back. The folder around one that we did not place is not ours to hide. */
export async function prepareFolderFor(repository: Repository, worktree: Worktree): Promise<void> {
  const folder = dirname(worktree.path);
  await (isPlacedByUs(worktree) ? prepareWorktreeDir(repository, folder) : mkdir(folder, { recursive: true }));
}

/** After the last worktree has gone, leaves no trace in the main checkout or beside it. */
export async function tidyWorktreeDir(project: Project, dir: string): Promise<void> {
  if ((await listIfPresent(dir)).some((name) => name !== '.gitignore')) return;
  const { ours, text } = await exclusionOf(project, dir);
  const wasExcluded = ours !== undefined && text.includes(ours);
  if (wasExcluded) await replaceFile(excludeFile(project), Buffer.from(text.replace(ours, ''), 'latin1'), {});
  const ignoreFile = join(dir, '.gitignore');
  if ((await readIfPresent(ignoreFile)) === IGNORE_ALL) await rm(ignoreFile);
  else if (!wasExcluded) return;
  const folders = basename(dirname(dir)) === '.spinney' ? [dir, dirname(dir)] : [dir];
  // Only an empty folder can be removed this way, which is the point.
  for (const folder of folders) await rmdir(folder).catch(() => {});
}
