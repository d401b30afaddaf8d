import { mkdir, realpath, rm, rmdir, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { SpinneyError } from '../base/errors.ts';
import { isWithin, listIfPresent, readIfPresent } from '../base/files.ts';
import type { Repository } from './repository.ts';

/** A folder that ignores itself needs no change to the user's .gitignore or to the shared info/exclude. */
const IGNORE_ALL = "# Spinney's worktrees live here.\n*\n";

/** Makes the folder that holds our worktrees, hidden from the main checkout's git. Returns it with links resolved. */
export async function prepareHome({ project, git }: Repository, configured: string): Promise<string> {
  await mkdir(configured, { recursive: true });
  const home = await realpath(configured);
  const ignoreFile = join(home, '.gitignore');
  if (project.bare || !isWithin(home, project.root) || isWithin(home, project.commonDir)) return home;
  const existing = await readIfPresent(ignoreFile);
  if (existing === IGNORE_ALL) return home;

  const inside = `:(literal)${relative(project.root, home) || '.'}`;
  const visible = await git.fields(['ls-files', '-z', '--cached', '--others', '--exclude-standard', '--', inside]);
  // A nested checkout, such as one of our own after `git clean -x`, is listed with a slash.
  if (home === project.root || visible.some((path) => !path.endsWith('/') && !path.endsWith('/.gitignore'))) {
    throw new SpinneyError(
      'bad-settings',
      `${home} holds files of the project, so it cannot hold worktrees.`,
      'Set "worktreeDir" to a folder of its own.',
    );
  }
  // An empty one was cut off by a kill or a full disk, unless the project tracks it to keep the folder.
  const isCutOff = existing === '' && (await git.run(['ls-files', '--', `${inside}/.gitignore`])) === '';
  if (existing === undefined || isCutOff) await writeFile(ignoreFile, IGNORE_ALL);
  return home;
}

/** After the last worktree has gone, leaves no trace in the main checkout. */
export async function tidyHome(home: string): Promise<void> {
  const ignoreFile = join(home, '.gitignore');
  if ((await listIfPresent(home)).length !== 1 || (await readIfPresent(ignoreFile)) !== IGNORE_ALL) return;
  await rm(ignoreFile);
  const folders = dirname(home).endsWith('/.spinney') ? [home, dirname(home)] : [home];
  // Only an empty folder can be removed this way, which is the point.
  for (const folder of folders) await rmdir(folder).catch(() => {});
}
