import type { Stats } from 'node:fs';
import { link, mkdir, rename, rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { asBytes } from '../../base/bytes.ts';
import { listIfPresent, readIfPresent, statIfPresent } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import { scratchFolder } from '../../base/project.ts';
import { parseOrNothing, writePrivately } from '../../base/state-file.ts';
import { nonEmptyLines } from '../../base/text.ts';
import { nulInput } from '../../git/git.ts';
import { NO_SIDE_EFFECTS, withIndexOf } from '../../git/index-file.ts';
import { changedFiles } from '../../git/trees.ts';
import { isOccupied } from '../merge/files-in-the-way.ts';
import type { Repository } from '../repository.ts';
import { problemWith } from '../store/health.ts';
import { type CurrentWork, type Parent, withCurrentWork } from './current-work.ts';

/** Git refuses a file that has changed since it was read. Our hard links change the ctime, and a monitor may lag. */
const WATCHFUL = ['-c', 'core.trustctime=false', '-c', 'core.fsmonitor=false'];
const SWITCH_FILES = ['read-tree', '-m', '-u', '--no-sparse-checkout', '--no-recurse-submodules'];

/** Beside the held files, for a server that is killed while git replaces them. */
const REPLACING = 'replacing.json';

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
export async function writeFiles(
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
      git.run([...NO_SIDE_EFFECTS, 'checkout-index', '--force', '-z', '--stdin'], nulInput(lost)),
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
    await link(asBytes(join(checkout, path)), entry.link).then(
      () => held.push(entry),
      () => {},
    );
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
    const parents = new Set(await changedFiles(git, after, now, '--diff-filter=d'));
    const ours = (await changedFiles(git, before, after)).filter((path) => !parents.has(path));
    // A folder comes after its files.
    for (const path of ours.toSorted().reverse()) {
      const file = join(git.cwd, path);
      const stats = await statIfPresent(file);
      if (stats)
        await (stats.isDirectory() ? rmdir(asBytes(file)).catch(() => {}) : rm(asBytes(file), { force: true }));
    }
    const added = new Set(await changedFiles(git, before, after, '--diff-filter=A'));
    const input = ours.filter((path) => !added.has(path)).join('\0');
    await git.run([...NO_SIDE_EFFECTS, 'read-tree', '--no-sparse-checkout', before]);
    if (input) await git.attempt([...NO_SIDE_EFFECTS, 'checkout-index', '-z', '--stdin'], { input });
    return ours;
  });
}
