import { mkdir, symlink } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { SpinneyError } from '../base/errors.ts';
import { exists, listIfPresent } from '../base/files.ts';
import type { Project } from '../base/project.ts';
import { adminDir } from './admin.ts';
import type { Worktree } from './records.ts';

const GIT_CRYPT_KEYS = 'git-crypt/keys';

/** git-crypt looks for its keys in each checkout's own git folder. One link each, so that a `lock` there deletes only those. */
export async function linkGitCryptKeys(project: Project, worktree: Worktree): Promise<void> {
  const [shared, own] = [join(project.commonDir, GIT_CRYPT_KEYS), join(adminDir(project, worktree), GIT_CRYPT_KEYS)];
  for (const key of await listIfPresent(shared)) {
    await mkdir(own, { recursive: true, mode: 0o700 });
    if (!(await exists(join(own, key)))) await symlink(relative(own, join(shared, key)), join(own, key));
  }
}

/** A `lock` in the main checkout takes the filter away from every worktree, and leaves their files decrypted. */
export async function requireGitCryptKeys(project: Project, worktree: Worktree): Promise<void> {
  const shared = await listIfPresent(join(project.commonDir, GIT_CRYPT_KEYS));
  const own = await listIfPresent(join(adminDir(project, worktree), GIT_CRYPT_KEYS));
  if (own.every((key) => shared.includes(key))) return;
  throw new SpinneyError(
    'unfinished',
    `${worktree.name} has decrypted files, and with git-crypt locked they would be committed in the clear.`,
    'Run this in the main checkout, then try again: git-crypt unlock',
  );
}
