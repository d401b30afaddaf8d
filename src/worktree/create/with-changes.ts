// Starting from a copy of a checkout's uncommitted work.

import { join } from 'node:path';
import { difference, partition } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { isWithin } from '../../base/files.ts';
import { abridged } from '../../base/text.ts';
import { readIndex, withCopyOfIndex } from '../../git/index-file.ts';
import { listCheckouts } from '../../git/refs.ts';
import { type Changes, isDirty, readAllChanges, unmergedPaths } from '../../git/snapshot/changes.ts';
import { withoutSetupFiles } from '../../git/snapshot/snapshot.ts';
import { projectTarget } from '../../git/target.ts';
import { pathsOf } from '../../git/trees.ts';
import { asOnDisk } from '../../os/path-spelling.ts';
import { writeUncommitted } from '../merge/copied-work.ts';
import type { Repository } from '../repository.ts';
import { broughtTo, readOwnChanges } from '../setup/links.ts';
import { personalAmong } from '../setup/personal-files.ts';
import { historyOf, targetOf } from '../status/worktree-snapshot.ts';
import { adminNamedBy, requireHealthy, updateWorktree } from '../store/admin-folder.ts';
import { type Worktree, withBrought } from '../store/records.ts';
import { copyChanges, type Original, putIndex, readAtRest } from './copy-checkout.ts';
import type { Fill } from './create.ts';
import { startOfFork } from './fork.ts';
import { againstTarget, type StartPoint } from './start-point.ts';

const MAX_NAMED = 4;

interface Source extends Original {
  /** If it is a session's. */
  worktree?: Worktree;
}

/** The checkout that holds a folder. */
export async function sourceAround({ project, git, store }: Repository, folder = project.root): Promise<Source> {
  const inside = await asOnDisk(folder);
  const checkouts = pathsOf(await listCheckouts(git)).slice(project.bare ? 1 : 0);
  // Worktrees may lie inside the main checkout.
  const [path] = checkouts.filter((each) => isWithin(inside, each)).sort((a, b) => b.length - a.length);
  const admin = path === project.root ? project.commonDir : path && (await adminNamedBy(path));
  if (!path || !admin) {
    const hint = 'Run this in the checkout that has the uncommitted work.';
    throw new SpinneyError('usage', `${folder} is in none of the project's checkouts.`, hint);
  }
  const worktree = store.worktrees.find((each) => each.path === path);
  if (worktree) await requireHealthy(project, worktree);
  return { name: worktree?.name ?? path, path, admin, worktree };
}

/** Its work goes where the source's would: to a session's target, or else to the branch that the source is on. */
async function startAt(
  repository: Repository,
  { worktree }: Source,
  { head, branch }: Changes & { head: string },
  targetSetting?: string,
): Promise<Omit<StartPoint, 'source'>> {
  const { git } = repository;
  if (!worktree) return againstTarget(git, head, branch ?? (await projectTarget(git, targetSetting)));
  const { bounds } = await historyOf(repository, worktree, [head], await targetOf(git, worktree));
  return startOfFork(worktree, head, bounds);
}

/** Ignored files are left to setup, as for any session. */
export async function planCopy(
  repository: Repository,
  source: Source,
  targetSetting?: string,
): Promise<{ start: StartPoint; fill: Fill; warnings: string[] }> {
  const { project, git } = repository;
  const { name, path, admin, worktree } = source;
  const brought = worktree ? await broughtTo(worktree) : { borrowed: [], hidden: [] };
  const { changes, indexFile } = await readAtRest(repository, source, 'copy', () =>
    withCopyOfIndex(project, git.at(path), join(admin, 'index'), async (scratch) => ({
      changes: await withoutSetupFiles(path, await readAllChanges(scratch, await readIndex(scratch)), brought),
    })),
  );
  const { head } = changes;
  if (!head) throw new SpinneyError('no-commits', `${name} is on a branch with no commits.`, 'Commit something first.');
  const conflicts = unmergedPaths(changes);
  if (conflicts.length > 0)
    throw new SpinneyError('unfinished', `${name} has conflicts.`, 'Resolve them there, then try again.', conflicts);

  const [repositories, files] = partition(changes.untracked, (entry) => entry.endsWith('/'));
  const { settings, secrets } = await personalAmong(project, worktree ? [] : files);
  const untracked = difference(files, settings);
  const checkouts = pathsOf(await listCheckouts(git));
  const uncopied = [
    ...repositories.filter((entry) => !checkouts.includes(join(path, entry.slice(0, -1)))),
    ...pathsOf(changes.edited.filter(({ submodule }) => submodule?.dirty || submodule?.moved)),
  ];
  const work = { ...changes, untracked };
  const warnings = [
    !isDirty(work) && `${name} has no uncommitted work to copy.`,
    uncopied.length > 0 && `The work in other repositories is not copied: ${abridged(uncopied, MAX_NAMED).join(', ')}`,
  ].filter((text) => text !== false);

  const fill: Fill = async (copy) => {
    const leftOut = [...brought.borrowed, ...brought.hidden, ...repositories, ...settings];
    await copyChanges(repository, { from: path, to: copy.path }, work, { leftOut });
    await putIndex(repository, copy, indexFile);
    const there = git.at(copy.path);
    await updateWorktree(repository, copy, withBrought(copy, secrets));
    const copiedWork = await writeUncommitted(project, there, await readOwnChanges(there, copy));
    await updateWorktree(repository, copy, { copiedWork });
  };
  const start = await startAt(repository, source, { ...changes, head }, targetSetting);
  const described = `the uncommitted work in ${path === project.root ? 'the main checkout' : name}`;
  return { start: { ...start, source: described }, fill, warnings };
}
