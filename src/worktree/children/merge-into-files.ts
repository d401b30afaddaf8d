import type { Stats } from 'node:fs';
import { link, mkdir, rename, rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { attemptAsync, difference } from 'es-toolkit';
import { asBytes } from '../../base/bytes.ts';
import { SpinneyError } from '../../base/errors.ts';
import { listIfPresent, readIfPresent, statIfPresent } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import { scratchFolder } from '../../base/project.ts';
import { parseOrNothing, writePrivately } from '../../base/state-file.ts';
import { nonEmptyLines, plural } from '../../base/text.ts';
import { syntheticCommit } from '../../git/commits.ts';
import { NO_SIDE_EFFECTS, withIndexOf } from '../../git/index-file.ts';
import { unfinishedIn } from '../../git/refs.ts';
import { readChanges } from '../../git/snapshot/changes.ts';
import { changedFiles, diffTrees, GITLINK_MODE, mergeTrees, pathsOf } from '../../git/trees.ts';
import { hasFileForFolder, inTheWayAmong, isOccupied } from '../merge/files-in-the-way.ts';
import type { Repository } from '../repository.ts';
import { type Resolution, type ResolveOptions, resolveConflicts } from '../resolve/resolve.ts';
import { problemWith, requireGitWorktree } from '../store/admin-folder.ts';
import { adminOf, type CurrentWork, type Parent, withCurrentWork } from './parent.ts';

/** Git refuses a file that has changed since it was read. Our hard links change the ctime, and a monitor may lag. */
const WATCHFUL = ['-c', 'core.trustctime=false', '-c', 'core.fsmonitor=false'];
const SWITCH_FILES = ['read-tree', '-m', '-u', '--no-sparse-checkout', '--no-recurse-submodules'];
/** Beside the held files, for a server that is killed while git replaces them. */
const REPLACING = 'replacing.json';
/** How often to start again because the parent wrote one of the files just then. */
const MAX_ATTEMPTS = 4;

interface FileMerge extends ResolveOptions {
  theirs: string;
  /** The parent counts as having these, so only what `theirs` adds to them is merged. */
  bases: string[];
  /** Throws if it is not to go ahead. `conflicts` would be written with markers. */
  approve(result: { before: string; tree: string; conflicts: string[]; failures: string[] }): Promise<void>;
}

export interface MergedFiles extends Pick<Resolution, 'resolved'> {
  /** Commits of the parent's files. */
  before: string;
  after: string;
  files: string[];
  conflicts: string[];
}

export function unchanged(code: string, cause: string, hint: string, files?: string[]): SpinneyError {
  return new SpinneyError(code, `${cause}, so nothing was changed.`, hint, files);
}

/** Merges a commit's changes into a parent's files, as if it had made the edits itself. Its index and HEAD stay. */
export async function mergeIntoFiles(repository: Repository, parent: Parent, order: FileMerge): Promise<MergedFiles> {
  if (parent.worktree) await requireGitWorktree(repository.project, parent.worktree, 'collect into');
  // Aborting a merge or a rebase would take our edits with it.
  const unfinished = await unfinishedIn(repository.git, adminOf(repository, parent));
  const hint = 'Finish or abort that there, then try again.';
  if (unfinished) throw unchanged('unfinished', `${parent.name} is in the middle of ${unfinished}`, hint);
  let reasons: string[] | undefined;
  let first: string | undefined;
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const merged = await withCurrentWork(repository, parent, async (work) => {
      const { git } = work;
      const before = await syntheticCommit(git, work.tree, [work.head, ...order.bases]);
      first ??= before;
      const attempted = await mergeTrees(git, before, order.theirs);
      const {
        tree,
        conflicts = [],
        resolved,
        failures,
      } = await resolveConflicts({ ...repository, git }, attempted, order);
      await order.approve({ before, tree, conflicts, failures });
      await requireWritable(parent, work, tree);
      const [files, after] = await Promise.all([changedFiles(git, before, tree), syntheticCommit(git, tree, [before])]);
      reasons = files.length > 0 ? await writeFiles(repository, parent, work, tree) : undefined;
      return { before, after, files, conflicts, resolved };
    });
    if (!reasons) return merged;
  }
  throw new SpinneyError(
    'parent-busy',
    `The files of ${parent.name} keep changing or cannot be written, so they were left as they were.`,
    `Put right what is listed, then try again. The commit ${first} has a copy of them.`,
    reasons,
  );
}

/** Git would overwrite an ignored file, and pass over a submodule, without a word. */
async function requireWritable({ name }: Parent, { git, tree: from }: CurrentWork, tree: string): Promise<void> {
  const [differences, { ignored, untracked }] = await Promise.all([diffTrees(git, from, tree), readChanges(git, true)]);
  const added = pathsOf(differences.filter(({ status }) => 'AT'.includes(status)));
  const submodules = differences.filter(({ before, after }) => [before.mode, after.mode].includes(GITLINK_MODE));
  if (submodules.length > 0) {
    const cause = `That work changes ${plural(submodules.length, 'submodule')}, which Spinney cannot do in ${name}`;
    const hint = `Check out the same commit of each in ${name}, then try again.`;
    throw unchanged('parent-blocked', cause, hint, pathsOf(submodules));
  }
  const inTheWay = await inTheWayAmong(git.cwd, [...ignored, ...untracked], added);
  if (inTheWay.length === 0) return;
  const cause = `That would overwrite ${plural(inTheWay.length, 'file')} of ${name} that git does not track`;
  throw unchanged('parent-blocked', cause, 'Move them aside, then try again.', inTheWay);
}

interface Replacing {
  checkout: string;
  /** Trees. */
  before: string;
  after: string;
}

/** A second name for a file that is about to be replaced. */
interface Held {
  path: string;
  link: string;
  stats: Stats;
}

/**
 * Turns a parent's files from `work` into `tree`, and leaves its index alone. If one of them is written meanwhile, or
 * git fails, all are as the parent left them, and this returns the reasons.
 */
async function writeFiles(
  repository: Repository,
  parent: Parent,
  work: CurrentWork,
  tree: string,
): Promise<string[] | undefined> {
  const { git } = work;
  const folder = join(scratchFolder(repository.project), newId());
  await mkdir(folder, { recursive: true });
  const paths = await changedFiles(git, work.tree, tree);
  // Git looks at every file before it replaces the first. These catch a write that comes in between.
  const held = await hold(git.cwd, paths, folder);
  const replacing: Replacing = { checkout: git.cwd, before: work.tree, after: tree };
  await writePrivately(join(folder, REPLACING), JSON.stringify(replacing));
  const { exitCode, stderr } = await git.attempt([...NO_SIDE_EFFECTS, ...WATCHFUL, ...SWITCH_FILES, work.tree, tree]);
  const written = await writtenSince(held);
  const isDone = exitCode === 0 && written.length === 0;
  if (!isDone) {
    const restored = await putBack(repository, parent, work.tree, tree);
    for (const { path, link } of written) if (restored.includes(path)) await rename(link, asBytes(join(git.cwd, path)));
  }
  // Not after an error, since a link may then hold the only copy of a write.
  await rm(folder, { recursive: true, force: true });
  return isDone ? undefined : [...written.map(({ path }) => `${path} was being written`), ...nonEmptyLines(stderr)];
}

/**
 * Git deletes a file before it writes the new one, and a parent's may be in no commit. So this brings back any that a
 * kill left missing or empty. Those that were replaced stay, and collecting again writes the rest.
 */
export async function restoreHalfWritten({ project, store, git: inRoot }: Repository): Promise<void> {
  for (const entry of await listIfPresent(scratchFolder(project))) {
    const note = parseOrNothing<Replacing>((await readIfPresent(join(scratchFolder(project), entry, REPLACING))) ?? '');
    if (!note) continue;
    const { checkout, before, after } = note;
    const worktree = store.worktrees.find(({ path }) => path === checkout);
    // In a copy of a repository, the folder on record may be the original's.
    if (worktree ? await problemWith(project, worktree) : checkout !== project.root) continue;
    const lost: string[] = [];
    for (const path of await changedFiles(inRoot, before, after, '--diff-filter=MT'))
      if (!(await statIfPresent(join(checkout, path)))?.size && !(await isOccupied(checkout, path))) lost.push(path);
    if (lost.length === 0) continue;
    await withIndexOf(project, inRoot.at(checkout), before, (git) =>
      git.runOn([...NO_SIDE_EFFECTS, 'checkout-index', '--force'], lost),
    );
  }
}

async function hold(checkout: string, paths: string[], folder: string): Promise<Held[]> {
  const held: Held[] = [];
  for (const [index, path] of paths.entries()) {
    const stats = await statIfPresent(join(checkout, path));
    if (!stats?.isFile()) continue;
    const entry = { path, stats, link: join(folder, `${index}`) };
    // Where links cannot be made, as across file systems, git's own look has to do.
    const [failure] = await attemptAsync(() => link(asBytes(join(checkout, path)), entry.link));
    if (!failure) held.push(entry);
  }
  return held;
}

async function writtenSince(held: Held[]): Promise<Held[]> {
  const now = await Promise.all(held.map(({ link }) => statIfPresent(link)));
  return held.filter(({ stats }, index) => now[index]?.mtimeMs !== stats.mtimeMs || now[index]?.size !== stats.size);
}

/** Restores the files that are as `after` has them, or missing, and returns those. Any other is the parent's doing. */
function putBack(repository: Repository, parent: Parent, before: string, after: string): Promise<string[]> {
  return withCurrentWork(repository, parent, async ({ git, tree: now }) => {
    const parents = await changedFiles(git, after, now, '--diff-filter=d');
    const ours = difference(await changedFiles(git, before, after), parents);
    // A folder comes after its files.
    for (const path of ours.toSorted().reverse()) {
      // Through a link, the path would name some other file.
      if (await hasFileForFolder(git.cwd, path)) continue;
      const file = join(git.cwd, path);
      const stats = await statIfPresent(file);
      if (stats?.isDirectory()) await rmdir(asBytes(file)).catch(() => {});
      else if (stats) await rm(asBytes(file), { force: true });
    }
    const input = difference(ours, await changedFiles(git, before, after, '--diff-filter=A')).join('\0');
    await git.run([...NO_SIDE_EFFECTS, 'read-tree', '--no-sparse-checkout', before]);
    if (input) await git.attempt([...NO_SIDE_EFFECTS, 'checkout-index', '-z', '--stdin'], { input });
    return ours;
  });
}
