import { mkdir, open, rm, symlink, utimes } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { difference, filterAsync } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { listIfPresent, statIfPresent } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { setEntries } from '../../git/index-file.ts';
import type { Entry } from '../../git/trees.ts';
import { readSharedConfig } from '../environment/git-config.ts';
import type { Repository } from '../repository.ts';
import { adminDir, withIndexCopy } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';

const ENCRYPTED = Buffer.from('\0GITCRYPT\0');

function keysFolder(project: Project, worktree?: Worktree): string {
  return join(worktree ? adminDir(project, worktree) : project.commonDir, 'git-crypt/keys');
}

async function keysMissingFrom(project: Project, worktree: Worktree): Promise<string[]> {
  const shared = await listIfPresent(keysFolder(project));
  const own = shared.length > 0 ? await listIfPresent(keysFolder(project, worktree)) : [];
  return difference(shared, own);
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
export async function stillLocked({ project, store }: Repository): Promise<Worktree[]> {
  if ((await listIfPresent(keysFolder(project))).length === 0) return [];
  const config = await readSharedConfig(project);
  return filterAsync(store.worktrees, async (worktree) => {
    const missing = worktree.adminId === null ? [] : await keysMissingFrom(project, worktree);
    return missing.length > 0 && missing.every((key) => config.includes(`[filter "${filterOf(key)}"]`));
  });
}

async function isEncrypted(path: string): Promise<boolean> {
  if (!(await statIfPresent(path))?.isFile()) return false;
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(ENCRYPTED.length)).finally(() => file.close());
  return buffer.equals(ENCRYPTED);
}

/** Each file is decrypted from its own bytes, which may be another version than the index has. */
async function decrypt(repository: Repository, worktree: Worktree, keys: string[]): Promise<void> {
  const git = repository.git.at(worktree.path);
  const pathspec = keys.map((key) => `:(attr:filter=${filterOf(key)})`);
  const [unchanged, changed] = [new Set<string>(), new Map<string, Entry>()];
  for (const entry of await git.fields(['ls-files', '-z', '--stage', '--', ...pathspec])) {
    const [, mode = '', staged, stage, path = ''] = /^(\d+) (\w+) (\d)\t(.*)/s.exec(entry) ?? [];
    if (!(await isEncrypted(join(worktree.path, path)))) continue;
    const id = await git.run(['hash-object', '-w', '--no-filters', '--', path]);
    if (id === staged && stage === '0') unchanged.add(path);
    else changed.set(path, { mode, id });
    // Git passes over a file that looks unchanged.
    await utimes(join(worktree.path, path), 1, 1);
  }
  const checkOut = ['checkout-index', '--force', '--index'];
  await git.runOn(checkOut, [...unchanged]);
  if (changed.size === 0) return;
  await withIndexCopy(repository, worktree, async (copy) => {
    await setEntries(copy, [...changed]);
    await copy.runOn(checkOut, [...changed.keys()]);
  });
}

/** With the key alone, git would encrypt the files a second time. */
export async function followGitCryptUnlock(repository: Repository, worktree: Worktree): Promise<void> {
  const keys = await linkGitCryptKeys(repository.project, worktree);
  try {
    if (keys.length > 0) await decrypt(repository, worktree, keys);
  } catch (error) {
    // So that the next look tries again.
    for (const key of keys) await rm(join(keysFolder(repository.project, worktree), key));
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
