import { mkdir, open, rm, symlink, utimes } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { SpinneyError } from '../base/errors.ts';
import { listIfPresent, statIfPresent } from '../base/files.ts';
import type { Project } from '../base/project.ts';
import { adminDir } from './admin.ts';
import { readSharedConfig } from './environment/git-config.ts';
import type { Worktree } from './records.ts';
import type { Repository } from './repository.ts';

const GIT_CRYPT_KEYS = 'git-crypt/keys';
const ENCRYPTED = Buffer.from('\0GITCRYPT\0');

function keysFolder(project: Project, worktree?: Worktree): string {
  return join(worktree ? adminDir(project, worktree) : project.commonDir, GIT_CRYPT_KEYS);
}

async function keysMissingFrom(project: Project, worktree: Worktree): Promise<string[]> {
  const shared = await listIfPresent(keysFolder(project));
  const own = shared.length > 0 ? await listIfPresent(keysFolder(project, worktree)) : [];
  return shared.filter((key) => !own.includes(key));
}

const filterOf = (key: string): string => (key === 'default' ? 'git-crypt' : `git-crypt-${key}`);

/** git-crypt looks for its keys in each checkout's own git folder. One link each, so that a `lock` there deletes only those. */
export async function linkGitCryptKeys(project: Project, worktree: Worktree): Promise<string[]> {
  const [shared, own] = [keysFolder(project), keysFolder(project, worktree)];
  const missing = await keysMissingFrom(project, worktree);
  for (const key of missing) {
    await mkdir(own, { recursive: true, mode: 0o700 });
    await symlink(relative(own, join(shared, key)), join(own, key));
  }
  return missing;
}

/** The worktrees that lack a key whose filter has been turned on for all, and in which git therefore fails. */
export async function stillLocked({ project, ledger }: Repository): Promise<Worktree[]> {
  if ((await listIfPresent(keysFolder(project))).length === 0) return [];
  const config = await readSharedConfig(project);
  const locked: Worktree[] = [];
  for (const worktree of ledger.worktrees.filter(({ adminId }) => adminId !== null)) {
    const missing = await keysMissingFrom(project, worktree);
    if (missing.length > 0 && missing.every((key) => config.includes(`[filter "${filterOf(key)}"]`)))
      locked.push(worktree);
  }
  return locked;
}

async function isEncrypted(path: string): Promise<boolean> {
  if (!(await statIfPresent(path))?.isFile()) return false;
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(ENCRYPTED.length)).finally(() => file.close());
  return buffer.equals(ENCRYPTED);
}

/** With the key alone, git would encrypt the files a second time. */
export async function followGitCryptUnlock({ project, git }: Repository, worktree: Worktree): Promise<void> {
  const keys = await linkGitCryptKeys(project, worktree);
  if (keys.length === 0) return;
  const there = git.at(worktree.path);
  try {
    const filtered = await there.fields([
      'ls-files',
      '-z',
      '--',
      ...keys.map((key) => `:(attr:filter=${filterOf(key)})`),
    ]);
    const encrypted: string[] = [];
    for (const path of filtered) if (await isEncrypted(join(worktree.path, path))) encrypted.push(path);
    // Git passes over a file that looks unchanged.
    for (const path of encrypted) await utimes(join(worktree.path, path), 1, 1);
    const input = encrypted.join('\0');
    if (input) await there.run(['checkout-index', '--force', '--index', '-z', '--stdin'], { input });
  } catch (error) {
    // So that the next look tries again.
    for (const key of keys) await rm(join(keysFolder(project, worktree), key));
    throw error;
  }
}

/** A `lock` in the main checkout takes the filter away from every worktree, and leaves their files decrypted. */
export async function requireGitCryptKeys(project: Project, worktree: Worktree): Promise<void> {
  const shared = await listIfPresent(keysFolder(project));
  const own = await listIfPresent(keysFolder(project, worktree));
  if (own.every((key) => shared.includes(key))) return;
  throw new SpinneyError(
    'unfinished',
    `${worktree.name} has decrypted files, and with git-crypt locked they would be committed in the clear.`,
    'Run this in the main checkout, then try again: git-crypt unlock',
  );
}
