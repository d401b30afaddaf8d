import { basename, join } from 'node:path';
import { uniq } from 'es-toolkit';
import { statIfPresent } from '../../base/files.ts';
import type { Git } from '../../git/git.ts';
import { ObjectStore } from '../../git/object-store.ts';
import { branchRef, readReflog, survivingCommits } from '../../git/refs.ts';
import { readChanges } from '../../git/snapshot/changes.ts';
import { tipCommits } from '../../git/target.ts';
import { statAll } from '../../os/bulk-files.ts';
import { retarget } from '../children/retarget.ts';
import { basesOf } from '../create/start-point.ts';
import { baseCommitsOf } from '../merge/past-merges.ts';
import { unmergedCommits } from '../remove/inspect.ts';
import { keepObjects } from '../remove/trash/keep-objects.ts';
import { openContents, trashedAdmin, trashFolder, unjournalledIds } from '../remove/trash/trash.ts';
import type { Repository } from '../repository.ts';
import { ignoredInMain } from '../setup/outputs.ts';
import { IncludeList } from '../setup/worktree-include.ts';
import { problemWith, readMarker, updateWorktree } from '../store/admin-folder.ts';
import { isNonGit, type Landing, type Removal, type Worktree } from '../store/records.ts';

// Takes over what format 1 stored, and finds again what a damaged file held. Each step can be run again.

const FORMAT_1_REFS = 'refs/spinney/';

/**
 * Format 1 recorded only the start commit, which for a fork is its own work. So its bases are what that shares with
 * the target now, or with a commit that the user once made on the target.
 */
export async function basesOfFormat1(git: Git, { target, base }: Worktree): Promise<string[]> {
  const known = await tipCommits(git, target);
  const log = target === null ? [] : await readReflog(git, branchRef(target), '--max-count=500');
  const once = log.filter(({ action }) => action.startsWith('commit')).map(({ commit }) => commit);
  const isThere = base !== '' && (await git.commitOf(base));
  return isThere ? basesOf(git, base, known.length > 0 ? [...known, ...once] : []) : [];
}

/** Format 1 had no record of what .worktreeinclude copied. */
async function recordBrought(repository: Repository, worktree: Worktree): Promise<void> {
  const { project, git } = repository;
  const isReadable = !project.bare && !(await problemWith(project, worktree));
  const include = isReadable ? await IncludeList.of(project.root).catch(() => undefined) : undefined;
  const { untracked = [], ignored = [] } = include ? await readChanges(git.at(worktree.path), true) : {};
  const listedThere = [...untracked, ...ignored].filter((entry) => include?.matches(entry));
  const inMain = await statAll(project.root, listedThere);
  const inBoth = listedThere.filter((_, at) => inMain[at]);
  const copied = await ignoredInMain(repository, inBoth);
  worktree.brought = uniq([...worktree.brought, ...Object.keys(worktree.made), ...copied]);
}

/** Format 1 left a stacked session on the branch of one that had been swept away. */
async function leaveDeadTarget(repository: Repository, worktree: Worktree): Promise<void> {
  const { git, store } = repository;
  const { target } = worktree;
  if (target === null || store.onBranch(target)) return;
  const gone = store.trashed.findLast((entry) => entry.worktree.branch === target);
  const tip = gone && gone.cause !== 'discard' && (await git.commitOf(branchRef(target)));
  if (!tip || (await unmergedCommits(repository, gone.worktree)).commits.length > 0) return;
  await retarget(repository, worktree, gone.worktree, { target: gone.worktree.target, tip });
}

/** Makes a journal entry for a worktree in the trash that has lost its own. */
async function rejournal({ project, store, git }: Repository, id: string): Promise<void> {
  const folder = trashFolder(project, { id });
  const { removal: known } = (await openContents(project, { id })).data;
  const [worktree, stats] = await Promise.all([readMarker(join(folder, 'admin')), statIfPresent(folder)]);
  const branchTip = known ? known.branchTip : await git.commitOf(`${FORMAT_1_REFS}trash/${id}^1`);
  if (!worktree || !stats || branchTip === undefined || store.find(worktree.id)) return;
  const guessed = { id, time: stats.mtime.toISOString(), summary: 'work that was found in the trash', branchTip };
  const cautious = { cause: 'discard' as const, keepsFiles: true, spared: [], hadCaches: true };
  await store.apply({ record: { ...guessed, ...cautious, ...known, worktree, kind: 'remove', phase: 'trashed' } });
}

/** Format 1 kept an entry's objects under a ref: a commit of its index, whose parents are its branch and all it had stood on. */
export async function migrateRef(repository: Repository, entry: Removal | Landing): Promise<void> {
  const { project, git } = repository;
  const ref = `${FORMAT_1_REFS}${entry.kind === 'merge' ? 'merges' : 'trash'}/${entry.id}`;
  const pin = await git.commitOf(ref);
  if (!pin) return;
  if (entry.kind === 'merge') {
    await new ObjectStore(project, git).keep(entry.id, [pin], await survivingCommits(git, baseCommitsOf(entry)));
  } else {
    const tip = await git.idOf(`${pin}^1`);
    const [base] = await basesOf(git, tip, await tipCommits(git, entry.worktree.target));
    const references = { admin: trashedAdmin(project, entry), tip, head: pin, base, others: [] };
    await keepObjects(repository, entry, { ...references, isIndexPlain: true, keepsIndex: true });
  }
  await git.run(['update-ref', '-d', ref, pin]);
}

/** The part that every command depends on. It costs a few git commands for each worktree that exists. */
export async function migrateWorktrees(repository: Repository, onError: (error: unknown) => void): Promise<void> {
  const { project, store } = repository;
  if (store.notes.isComplete || !project.hasGit) return;
  for (const entry of store.journal) if (entry.kind === 'remove' && !entry.worktree.bases) entry.isUnbounded = true;
  for (const id of await unjournalledIds(repository)) await rejournal(repository, id).catch(onError);
  for (const worktree of store.worktrees.filter((each) => !each.bases))
    await migrateRecord(repository, worktree).catch(onError);
}

/** For a worktree that format 1 made. */
export async function migrateRecord(repository: Repository, worktree: Worktree): Promise<void> {
  if (isNonGit(worktree)) return;
  await recordBrought(repository, worktree);
  const bases = worktree.bases ?? (await basesOfFormat1(repository.git, worktree));
  await updateWorktree(repository, worktree, { bases });
  await leaveDeadTarget(repository, worktree);
}

/** The entries whose objects still lie under refs. A ref with no entry holds nothing that can be brought back. */
export async function findUnmigrated({ project, git, store }: Repository): Promise<(Removal | Landing)[]> {
  const folders = [`${FORMAT_1_REFS}trash`, `${FORMAT_1_REFS}merges`];
  const refs = project.hasGit ? await git.lines(['for-each-ref', '--format=%(refname)', ...folders]) : [];
  const entries = new Map(store.journal.map((entry) => [entry.id, entry]));
  const pinned: (Removal | Landing)[] = [];
  for (const ref of refs) {
    const entry = entries.get(basename(ref));
    if (entry?.kind === 'merge' || (entry?.kind === 'remove' && entry.phase !== 'purging')) pinned.push(entry);
    else await git.run(['update-ref', '-d', ref]);
  }
  return pinned;
}
