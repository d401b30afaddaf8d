import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { union } from 'es-toolkit';
import { SpinneyError } from '../../../base/errors.ts';
import { newId } from '../../../base/ids.ts';
import type { LeftOut } from '../../../git/snapshot/left-out.ts';
import { copyAll } from '../../../os/bulk-files.ts';
import type { CreateFork } from '../../create/create.ts';
import { inheritRecord, startOfFork } from '../../create/fork.ts';
import { relocator } from '../../environment/relocate.ts';
import type { Repository } from '../../repository.ts';
import { copyRelocated } from '../../setup/copies.ts';
import { historyOf, targetOf } from '../../status/worktree-snapshot.ts';
import { adminDir, updateWorktree } from '../../store/admin-folder.ts';
import type { Worktree } from '../../store/records.ts';
import type { Checkpoint } from '../list.ts';
import { cleanStateAt, type Manifest } from '../manifest.ts';
import type { Timeline } from '../timeline.ts';
import { applyManifest } from './apply.ts';

/** Its copies of the main checkout's files that had been edited. They stay out of merges, and name the fork's folder. */
async function keepEditedCopies(
  repository: Repository,
  original: Worktree,
  fork: Worktree,
  { files }: Manifest,
): Promise<void> {
  const edited = files.filter(({ path, kind }) => kind === 'file' && Object.hasOwn(original.copies, path));
  for (const { path } of edited) {
    const [file, draft] = [join(fork.path, path), join(fork.path, `${path}.${newId()}`)];
    await copyRelocated(file, draft, relocator(repository, fork));
    await rename(draft, file);
  }
  const copies = Object.fromEntries(edited.map(({ path }) => [path, { print: '', original: null }]));
  await updateWorktree(repository, fork, { copies, brought: union(fork.brought, Object.keys(original.copies)) });
}

/** Makes a worktree as a checkpoint has it, and does not touch the original. */
export function forkAtCheckpoint<T>(
  repository: Repository,
  { worktree: original, storage }: Timeline,
  checkpoint: Checkpoint,
  create: CreateFork<T>,
): Promise<{ created: T; leftOut: LeftOut[] }> {
  const { project, git, locks, signal } = repository;
  return storage.withObjects(async (store) => {
    const saved = await storage.load(checkpoint.manifest);
    const { head } = saved.git;
    // To go on with it would move the original's branch, and without it the commits still to be replayed would be missing.
    if (saved.git.operation && saved.git.branch === null) {
      const message = `${original.name} was in the middle of a rebase or a bisect then, which a fork could not carry on.`;
      throw new SpinneyError('unfinished', message, `Fork from another point in: spinney checkpoints ${original.name}`);
    }
    const history = await locks.unlocked(async () => {
      await storage.bringBack(store.git, saved);
      return historyOf(repository, original, [head], await targetOf(git, original));
    });
    // Setup makes its own links and copies.
    const files = saved.files.filter(({ isBorrowed }) => !isBorrowed);
    const to: Manifest = { ...saved, git: { ...saved.git, branch: true }, files };
    const from: Manifest = { git: cleanStateAt(head), submodules: [], files: [], changes: [], leftOut: [], caches: [] };
    let leftOut: LeftOut[] = [];
    const start = startOfFork(original, head, history.bounds);
    const created = await create(start, async (fork) => {
      await inheritRecord(repository, original, fork);
      if (to.submodules.length > 0)
        await copyAll(adminDir(project, original), adminDir(project, fork), ['modules'], signal);
      leftOut = await applyManifest(repository, fork, store, { from, to });
      await keepEditedCopies(repository, original, fork, to);
    });
    return { created, leftOut };
  });
}
