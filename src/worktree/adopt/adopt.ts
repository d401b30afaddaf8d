import { readlink, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isWithin } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import { NO_SIDE_EFFECTS } from '../../git/index-file.ts';
import { branchRef } from '../../git/refs.ts';
import { Remotes } from '../../git/remotes.ts';
import { readChanges } from '../../git/snapshot/changes.ts';
import { commitsOf, tipsOf } from '../../git/target.ts';
import { counterpartOf } from '../create/existing-branch.ts';
import { basesOf } from '../create/start-point.ts';
import { disown, type RemovalOutcome } from '../remove/remove.ts';
import type { Repository } from '../repository.ts';
import { personalAmong } from '../setup/personal-files.ts';
import { adminDir, folderOf, writeMarker } from '../store/admin-folder.ts';
import { type Worktree, worktreeRecord } from '../store/records.ts';
import { branchBeside } from '../undo/place.ts';
import type { Candidate } from './examine.ts';

/** Puts a detached HEAD on a new branch, since a session's work needs one. No file changes. */
async function attachHead(repository: Repository, { path, head }: Candidate, wanted: string): Promise<string> {
  const git = repository.git.at(path);
  const branch = (await git.commitOf(branchRef(wanted))) ? await branchBeside(repository, wanted) : wanted;
  await git.run([...NO_SIDE_EFFECTS, 'update-ref', '-m', 'spinney: adopted', branchRef(branch), head, '']);
  await git.run([...NO_SIDE_EFFECTS, 'symbolic-ref', 'HEAD', branchRef(branch)]);
  return branch;
}

/**
 * Makes a worktree ours, and writes nothing in its folder. It gets no setup, so all that git ignores there counts as
 * the user's. The marker comes first: after a kill, the next server rebuilds the record from that.
 */
export async function adoptWorktree(
  repository: Repository,
  candidate: Candidate,
  { name, branchPrefix }: { name: string; branchPrefix: string },
): Promise<Worktree> {
  const { project, store, git, locks } = repository;
  const { path, adminId, head, target } = candidate;
  const id = newId();
  await locks.claim(id);
  const tips = await tipsOf(git, target);
  const { settings, secrets } = await personalAmong(project, (await readChanges(git.at(path))).untracked);
  const worktree = worktreeRecord.parse({
    ...{ id, name, path, adminId, target },
    base: head,
    bases: await basesOf(git, head, commitsOf(tips)),
    localWas: tips.local,
    branch: candidate.branch ?? (await attachHead(repository, candidate, branchPrefix + name)),
    keepsBranch: candidate.branch !== null || undefined,
    pushesTo: candidate.branch
      ? await counterpartOf(git, await Remotes.read(git), candidate.branch, target)
      : undefined,
    brought: [...settings, ...secrets],
    adopted: true,
    noSetup: true,
  });
  if (candidate.lock === 'stale') await rm(join(adminDir(project, worktree), 'locked'), { force: true });
  await writeMarker(project, worktree);
  await store.apply({ own: worktree });
  return worktree;
}

/** Forgets an adopted worktree. Nothing leaves its folder except the links to the settings that we gave its agent. */
export async function releaseWorktree(repository: Repository, worktree: Worktree): Promise<RemovalOutcome> {
  const folder = (await folderOf(repository.project, worktree)) ?? worktree.path;
  for (const link of worktree.links.map((path) => join(folder, path))) {
    const end = await readlink(link).catch(() => undefined);
    if (end && isWithin(end, adminDir(repository.project, worktree))) await rm(link);
  }
  return disown(repository, worktree);
}

/** Undoes an adoption that has failed, and detaches HEAD again if it was detached. */
export async function takeAdoptionBack(repository: Repository, worktree: Worktree): Promise<void> {
  await releaseWorktree(repository, worktree);
  const git = repository.git.at(worktree.path);
  const { branch, base, keepsBranch } = worktree;
  if (keepsBranch) return;
  // Each of these does nothing if a commit has been made meanwhile.
  await git.attempt([...NO_SIDE_EFFECTS, 'update-ref', '--no-deref', 'HEAD', base, base]);
  await git.attempt([...NO_SIDE_EFFECTS, 'update-ref', '-d', branchRef(branch), base]);
}
