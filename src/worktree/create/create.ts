import { basename, join } from 'node:path';
import { partition } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { exists, writtenSince } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import { hooksFolder } from '../../base/project.ts';
import { nonEmptyLines } from '../../base/text.ts';
import { HOOK_KEYS, hookCommand, readConfig } from '../../git/config.ts';
import type { GitResult } from '../../git/git.ts';
import { branchRef, listBranches } from '../../git/refs.ts';
import { absentLike } from '../../git/trees.ts';
import { inheritanceOf } from '../children/parent.ts';
import { gitWithHooks } from '../environment/environment.ts';
import { forgetEnvrcs } from '../environment/loaders.ts';
import { GitHooks } from '../git-hooks/git-hooks.ts';
import { removeWorktree } from '../remove/remove.ts';
import { type Repository, unlockedIfStuck } from '../repository.ts';
import { othersCommits } from '../setup/untrusted-code.ts';
import { fillFromSpare } from '../spare/claim.ts';
import { rulesOutSpare } from '../spare/conditions.ts';
import { adminNamedBy, lockReason, markHalfMade, writeMarker } from '../store/admin-folder.ts';
import { type JournalEntry, type Worktree, worktreeRecord } from '../store/records.ts';
import { entryFor } from '../store/worktree-store.ts';
import { advanceTo, createByHook } from '../worktree-hooks.ts';
import { requireFreeBranch } from './existing-branch.ts';
import { linkGitCryptKeys } from './git-crypt.ts';
import { composeProjectFor, sameName } from './names.ts';
import { chooseWorktreeDir, prepareWorktreeDir, type WorktreeDirSettings } from './placement.ts';
import type { StartPoint } from './start-point.ts';

export interface Placement extends WorktreeDirSettings {
  branchPrefix: string;
  spare?: boolean | 'auto';
  setupCommand?: string;
  /** It needs no branch of its own. */
  hasBranch?: boolean;
}

/** Returns a test that says what stands in the way of a worktree with a given name. */
export async function nameObstacles(
  { project, git, hooks }: Repository,
  placement: Placement,
): Promise<(name: string) => Promise<string | undefined>> {
  // A hook chooses its own places, and refuses a name itself.
  if ((await hooks()).WorktreeCreate) return async () => undefined;
  const { branchPrefix } = placement;
  const [branches, { folder }] = await Promise.all([
    placement.hasBranch ? [] : listBranches(git),
    chooseWorktreeDir(project, placement),
  ]);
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
    return (await exists(join(folder, name))) ? `the folder ${join(folder, name)} exists` : undefined;
  };
}

interface CreateOptions extends Placement {
  name: string;
  start: Omit<StartPoint, 'source'>;
  noSetup?: boolean;
  id?: string;
  /** For one that comes back, and whose folder and branch do not follow from its name. */
  exactly?: Pick<Worktree, 'path' | 'branch'>;
}

/** Puts more in a worktree than its commit's files. */
export type Fill = (worktree: Worktree) => Promise<void>;

/** Gives a fork its name, and calls `createWorktree`. Call it with the lock held. */
export type CreateFork<T> = (start: CreateOptions['start'], fill: Fill) => Promise<T>;

/**
 * Makes a worktree on the start's branch or a new one with no upstream, or has the user's hook make one. `fill` runs
 * before it counts as made: if that fails, or git does, or the user cancels, or the server dies, the worktree is rolled
 * back. Only the making of its branch and its folder holds the lock.
 */
export async function createWorktree(repository: Repository, options: CreateOptions, fill?: Fill): Promise<Worktree> {
  const { project, store, locks, signal } = repository;
  const { name, start, noSetup, id = newId() } = options;
  await locks.claim(id);
  const hooks = await repository.hooks();
  const { folder } = await chooseWorktreeDir(project, options);
  if (start.branch) await requireFreeBranch(repository, start.branch.name);
  const { target, localWas, targetRemote } = start;
  const planned = worktreeRecord.parse({
    ...{ id, name, target, localWas, targetRemote, noSetup },
    path: hooks.WorktreeCreate
      ? ''
      : (options.exactly?.path ?? join(await prepareWorktreeDir(repository, folder), name)),
    branch: start.branch?.name ?? options.branchPrefix + name,
    keepsBranch: start.branch && true,
    ...start.origin,
    ...options.exactly,
    base: start.commit,
    bases: start.bases ?? (start.commit ? [start.commit] : []),
    inherited: await inheritanceOf(repository, start),
    adminId: null,
    composeProject: composeProjectFor(project, name, id),
    pendingSetup: noSetup ? null : 'all',
  });
  // Until a hook has answered, there is no folder to put in the journal.
  const made = hooks.WorktreeCreate ? await createByHook(repository, hooks, planned) : undefined;
  const creation: JournalEntry = { ...entryFor(made ?? planned), kind: 'create' };
  await store.apply({ record: creation });
  try {
    const worktree = made ?? (await addWorktree(repository, planned, start.branch));
    await locks.unlocked(async () => {
      if (!made) await checkOut(repository, worktree, options);
      if (made && start.isExact) await advanceTo(repository, made, start.commit);
      await fill?.(worktree);
    });
    signal?.throwIfAborted();
    await store.apply({ own: worktree, forget: creation });
    return worktree;
  } catch (error) {
    // The first error is the one to report. If this fails too, the journal has the next server try again.
    await rollBackCreation(repository, creation).catch(() => {});
    throw signal?.aborted ? signal.reason : error;
  }
}

function requireDone({ exitCode, stdout, stderr }: GitResult, { name }: Worktree): void {
  if (exitCode === 0) return;
  throw new SpinneyError(
    'git-failed',
    `git could not make a worktree for ${name}, so nothing was started.`,
    'Put right what git reports, then try again. A post-checkout hook or a filter is the usual cause.',
    nonEmptyLines(stdout + stderr),
  );
}

// `git worktree add` in its three steps, so that filters have their keys, the hook has the worktree's environment, and
// only the first step needs the lock.

/** Makes the branch, and a folder with no files in it. Git cannot do two of these at once. */
async function addWorktree(repository: Repository, planned: Worktree, given: StartPoint['branch']): Promise<Worktree> {
  const { project, git, locks, signal } = repository;
  const { path, branch, base } = planned;
  const attempt = (args: string[]): Promise<GitResult> => git.attempt(args, { runsHooks: true, signal });
  if (given) {
    // It fails if the branch has moved, so the worktree gets just the commit that the user has trusted.
    const update = ['update-ref', '-m', 'spinney: start', branchRef(branch), base, given.tip ?? ''];
    requireDone(await unlockedIfStuck(locks, attempt(update)), planned);
  }
  const options = ['--quiet', '--no-checkout', '--lock', '--reason', lockReason(planned)];
  const place = given ? ['--', path, branch] : ['--no-track', '-b', branch, '--', path, base];
  const adding = attempt(['worktree', 'add', ...options, ...place]);
  requireDone(await unlockedIfStuck(locks, adding), planned);
  const worktree = { ...planned, adminId: basename((await adminNamedBy(path)) ?? '') };
  await writeMarker(project, worktree);
  return worktree;
}

async function checkOut(repository: Repository, worktree: Worktree, placement: Placement): Promise<void> {
  const { project, git, signal } = repository;
  const [settings, hasHookFile] = await Promise.all([
    readConfig(git, `^checkout\\.workers$|${HOOK_KEYS}`),
    exists(join(hooksFolder(project), 'post-checkout')),
    linkGitCryptKeys(project, worktree),
  ]);
  const [workers, hookSettings] = partition(settings, ([key]) => key === 'checkout.workers');
  // Git checks out on one core unless told otherwise. A user who has chosen, as for a spinning disk, is obeyed.
  const parallel = workers.length > 0 ? [] : ['-c', 'checkout.workers=0'];
  const there = git.at(worktree.path);
  const reset = [...parallel, ...there.withoutOwnHooks, 'reset', '--hard', '--quiet', '--no-recurse-submodules'];
  const writeFiles = (): Promise<GitResult> => there.attempt(reset, { runsHooks: true, signal });
  const hooks = hasHookFile || hookSettings.length > 0 ? await GitHooks.find(repository, worktree) : undefined;
  const hasHook = hooks !== undefined && hooks.among(['post-checkout']).length > 0;
  const mayUseSpare = placement.spare && !(await rulesOutSpare(git, worktree.base, { ...placement, hooks }));
  const fromMs = Date.now();
  const spare = mayUseSpare ? await fillFromSpare(repository, worktree, writeFiles) : undefined;
  if (!spare) requireDone(await writeFiles(), worktree);
  worktree.checkedOut = { ...writtenSince(fromMs), ...(spare && { spare }) };
  await forgetEnvrcs(repository, worktree);

  if (hasHook) await runPostCheckout(repository, worktree, hooks);
}

/** Only if the main checkout has that hook: no one was asked about one that came with the branch. */
async function runPostCheckout(repository: Repository, worktree: Worktree, hooks: GitHooks): Promise<void> {
  // A hook such as lefthook's runs what the checkout says, and with no setup no one was asked about that.
  if (
    worktree.noSetup &&
    (worktree.fromFork || (await othersCommits(repository.git, worktree.base, ['HEAD'])).length > 0)
  )
    return;
  worktree.ranHook = true;
  const command = hookCommand('post-checkout', [absentLike(worktree.base).id, worktree.base, '1']);
  const git = await gitWithHooks(repository, worktree);
  const run = (options: string[]): Promise<GitResult> =>
    git.attempt([...options, ...command], { runsHooks: true, signal: repository.signal });
  // Newer gits also run hooks that are set in the config.
  const isInMain = hooks.inMain.includes('post-checkout');
  requireDone(await (isInMain ? hooks.runIn(worktree.path, run) : run(['-c', 'core.hooksPath=/dev/null'])), worktree);
}

/** Removes whatever a failed or interrupted creation got as far as making. */
export async function rollBackCreation(repository: Repository, creation: JournalEntry): Promise<void> {
  const { project, store } = repository;
  await removeWorktree(repository, await markHalfMade(project, creation.worktree), { cause: 'rollback' });
  await store.apply({ forget: creation });
}

/** Takes back a worktree whose session could not start. If that fails too, it is settled as any failed creation. */
export async function rollBackWorktree(repository: Repository, worktree: Worktree): Promise<void> {
  await removeWorktree(repository, worktree, { cause: 'rollback' })
    .catch(() => repository.store.abandon(worktree))
    .catch(() => {});
}
