import { basename, join } from 'node:path';
import { SpinneyError } from '../base/errors.ts';
import { exists, listIfPresent } from '../base/files.ts';
import { newId } from '../base/ids.ts';
import { nonEmptyLines } from '../base/text.ts';
import { adminNamedBy, adminsFolder, lockOn, lockReason, mark } from './admin.ts';
import { prepareHome } from './home.ts';
import { entryFor } from './ledger.ts';
import { sameName } from './names.ts';
import type { Operation, Worktree } from './records.ts';
import { listBranches } from './refs.ts';
import { removeWorktree } from './remove.ts';
import type { Repository } from './repository.ts';
import type { StartPoint } from './start-point.ts';

export interface Placement {
  worktreeDir: string;
  branchPrefix: string;
}

/** Returns a test that says what stands in the way of a worktree with a given name. */
export async function obstacles(
  { git }: Repository,
  { worktreeDir, branchPrefix }: Placement,
): Promise<(name: string) => Promise<string | undefined>> {
  const branches = await listBranches(git);
  const inTheWayOfAll = branches.find((branch) => branchPrefix.startsWith(`${branch}/`));
  if (inTheWayOfAll) {
    throw new SpinneyError(
      'bad-settings',
      `The branch "${inTheWayOfAll}" keeps git from making any branch that starts with "${branchPrefix}".`,
      'Rename that branch, or change the "branchPrefix" setting.',
    );
  }
  return async (name) => {
    const wanted = branchPrefix + name;
    const clash = branches.find((branch) => sameName(branch, wanted) || branch.startsWith(`${wanted}/`));
    if (clash) return `the branch ${clash} exists`;
    return (await exists(join(worktreeDir, name))) ? `the folder ${join(worktreeDir, name)} exists` : undefined;
  };
}

/**
 * Makes a locked worktree on a new branch with no upstream. `fill` runs before it counts as made: if that fails,
 * or git does, or the server dies, the worktree is rolled back.
 */
export async function createWorktree(
  repository: Repository,
  { name, start, ...placement }: Placement & { name: string; start: Pick<StartPoint, 'commit' | 'target'> },
  fill?: (worktree: Worktree) => Promise<void>,
): Promise<Worktree> {
  const { project, ledger, git } = repository;
  const path = join(await prepareHome(repository, placement.worktreeDir), name);
  const branch = placement.branchPrefix + name;
  const planned: Worktree = {
    id: newId(),
    name,
    path,
    branch,
    target: start.target,
    base: start.commit,
    adminId: null,
  };
  const creation: Operation = { ...entryFor(planned), kind: 'create' };
  await ledger.commit({ record: creation });
  try {
    const options = ['--quiet', '--no-track', '--lock', '--reason', lockReason(planned), '-b', branch];
    const added = await git.attempt(['worktree', 'add', ...options, '--', path, start.commit], { runsHooks: true });
    const admin = added.exitCode === 0 && (await adminNamedBy(path));
    if (!admin) {
      throw new SpinneyError(
        'git-failed',
        `git could not make a worktree for ${name}, so nothing was started.`,
        'Put right what git reports, then try again. A post-checkout hook or a filter is the usual cause.',
        nonEmptyLines(added.stderr),
      );
    }
    const worktree = { ...planned, adminId: basename(admin) };
    await mark(project, worktree);
    await fill?.(worktree);
    await ledger.commit({ own: worktree, forget: creation });
    return worktree;
  } catch (error) {
    // The first error is the one to report. If this fails too, the journal has the next server try again.
    await rollBack(repository, creation).catch(() => {});
    throw error;
  }
}

/** Removes whatever a failed or interrupted creation got as far as making. */
export async function rollBack(repository: Repository, creation: Operation): Promise<void> {
  const { project, ledger } = repository;
  let { worktree } = creation;
  // Git writes the lock first, so its reason identifies our admin folder from the very start.
  for (const adminId of await listIfPresent(adminsFolder(project))) {
    if ((await lockOn(project, { ...worktree, adminId })) !== 'ours') continue;
    worktree = { ...worktree, adminId };
    await mark(project, worktree);
  }
  await removeWorktree(repository, worktree, { cause: 'rollback' });
  await ledger.commit({ forget: creation });
}
