import { readFile, readlink, rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { union } from 'es-toolkit';
import { decodeText } from '../../base/decode.ts';
import { exists, orAbsent } from '../../base/files.ts';
import { writeInFolder } from '../../base/state-file.ts';
import type { Repository } from '../repository.ts';
import { adminDir, updateWorktree } from '../store/admin-folder.ts';
import { isNonGit, type Worktree } from '../store/records.ts';
import { canPlace } from './copy-file.ts';

const OUR_FOLDER = 'spinney-agent';

/**
 * Gives a worktree a settings file for its agent, as a link into git's admin folder. So like our other links it is
 * never work and never merged, and the guard keeps the agent from changing it. It starts from the main checkout's
 * file, if there is one. Returns why it cannot be done, if so.
 */
export async function linkAgentSettings(
  repository: Repository,
  worktree: Worktree,
  path: string,
  rewrite: (text: string) => string,
): Promise<string | undefined> {
  const { project, git } = repository;
  if (isNonGit(worktree)) return `${path} would be taken for its work`;
  const link = join(worktree.path, path);
  const isOurs = (await readlink(link).catch(() => '')).endsWith(`/${OUR_FOLDER}/${path}`);
  if (await git.at(worktree.path).run(['--literal-pathspecs', 'ls-files', '--', path]))
    return `the project tracks ${path}`;
  if (!isOurs && ((await exists(link)) || !(await canPlace(worktree.path, path)))) return `it has a ${path} of its own`;

  const file = join(adminDir(project, worktree), OUR_FOLDER, path);
  const before = (await orAbsent(readFile(join(project.root, path)))) ?? (await orAbsent(readFile(file)));
  await writeInFolder(file, rewrite(before ? decodeText(before) : ''));
  await updateWorktree(repository, worktree, { links: union(worktree.links, [path]) });
  // After an undo or a move, the admin folder is somewhere else.
  await rm(link, { force: true });
  await symlink(file, link);
  return undefined;
}
