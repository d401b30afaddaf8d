import { readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { without } from 'es-toolkit';
import { listIfPresent, type Span } from '../../base/files.ts';
import type { Git, GitResult } from '../../git/git.ts';
import { deleteAll } from '../../os/bulk-files.ts';
import { run } from '../../os/run.ts';
import type { Repository } from '../repository.ts';
import { adminDir } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { checkoutConditions } from './conditions.ts';
import { readSpare, type SpareFolder, takeSpare } from './store.ts';

/**
 * Gives a worktree that has no files yet those of the spare, which `reset` then brings to its commit. Returns when they
 * were written. At any doubt that the result equals a fresh checkout, it leaves the worktree empty.
 */
export async function fillFromSpare(
  repository: Repository,
  worktree: Worktree,
  reset: () => Promise<GitResult>,
): Promise<Span | undefined> {
  const written = await claimSpare(repository, worktree);
  if (!written || (await reset()).exitCode === 0) return written;
  repository.signal?.throwIfAborted();
  await deleteAll(worktree.path, without(await listIfPresent(worktree.path), '.git'));
  await rm(indexOf(repository, worktree), { force: true });
  return undefined;
}

function indexOf({ project }: Repository, worktree: Worktree): string {
  return join(adminDir(project, worktree), 'index');
}

function claimSpare(repository: Repository, worktree: Worktree): Promise<Span | undefined> {
  const { project } = repository;
  const git = repository.git.at(worktree.path);
  return takeSpare(project, async (spare) => {
    const record = await readSpare(spare).catch(() => undefined);
    if (!record) return undefined;
    const tests = [
      checkoutConditions(repository, git).then((conditions) => conditions === record.conditions),
      hasSameAttributes(git, record.commit, worktree.base),
      hasSameAccess(spare.files, worktree.path),
      isUntouched(spare),
    ];
    if (!(await Promise.all(tests.map((test) => test.catch(() => false)))).every(Boolean)) return undefined;
    const toMs = Math.ceil((await stat(spare.record)).mtimeMs) + 1;
    if (!(await moveFiles(spare.files, worktree.path))) return undefined;
    await rename(spare.index, indexOf(repository, worktree));
    return { fromMs: record.fromMs, toMs };
  });
}

/** Git does not write a file again only because its attributes have changed. */
async function hasSameAttributes(git: Git, one: string, other: string): Promise<boolean> {
  const changed = await git.fields(['diff-tree', '-r', '-z', '--name-only', one, other, '--']);
  return !changed.some((path) => /(^|\/)\.gitattributes$/i.test(path));
}

/** A folder can hand its group and its modes down to all that is made in it. */
async function hasSameAccess(one: string, other: string): Promise<boolean> {
  const [ours, theirs] = await Promise.all([stat(one), stat(other)]);
  return ours.mode === theirs.mode && ours.uid === theirs.uid && ours.gid === theirs.gid;
}

/** By change times, which no program can set. A folder's tells of entries that were added or deleted. */
async function isUntouched({ path, files, index, record }: SpareFolder): Promise<boolean> {
  const [{ code, stdout }] = await Promise.all([run(['find', files, '-cnewer', record], { cwd: path }), stat(index)]);
  return code === 0 && stdout === '';
}

/** Only an empty folder can be replaced. After a kill, recovery takes one for a creation that had hardly begun. */
async function moveFiles(from: string, to: string): Promise<boolean> {
  const link = await readFile(join(to, '.git'));
  await writeFile(join(from, '.git'), link);
  await rm(join(to, '.git'));
  try {
    await rename(from, to);
    return true;
  } catch {
    // As across a mount point.
    await writeFile(join(to, '.git'), link);
    return false;
  }
}
