import { join } from 'node:path';
import { uniq } from 'es-toolkit';
import { exists, withinAny } from '../../../base/files.ts';
import type { Project } from '../../../base/project.ts';
import type { Git } from '../../../git/git.ts';
import { branchRef } from '../../../git/refs.ts';
import type { Changes } from '../../../git/snapshot/changes.ts';
import { uncommittedDifferences, uncommittedPaths, withoutSetupFiles } from '../../../git/snapshot/snapshot.ts';
import { withoutStaleSubmodules } from '../../../git/submodules.ts';
import { type Difference, pathsOf } from '../../../git/trees.ts';
import { statAll } from '../../../os/bulk-files.ts';
import type { Repository } from '../../repository.ts';
import { broughtTo } from '../../setup/links.ts';
import { requireGitWorktree, requireHealthy } from '../../store/admin-folder.ts';
import type { Worktree } from '../../store/records.ts';
import { byPath, hasSameContent, isSame, type Manifest, type SavedFile, sortedByPath } from '../manifest.ts';
import { ConvertedFiles } from './converted-files.ts';
import { type Found, type KnownBlobs, readFiles, stampOf } from './file-reader.ts';
import { type Checkout, GitStateReader, untouched } from './git-state.ts';
import { selectFiles } from './selection.ts';

export interface Reading {
  manifest: Manifest;
  known: KnownBlobs;
  /** It has nothing that was begun after this. */
  listedAtMs: number;
}

export interface ReadOptions {
  /** Blobs that are still to be had, so that their files need not be read. */
  known: KnownBlobs;
  /** The current checkpoint's. */
  last?: Manifest;
  /** Paths that are about to be written. What is in their way is saved whatever its size. */
  needed?: string[];
  /** It is as git has checked it out, with what setup has brought. */
  isUntouched?: boolean;
}

/** Reads one worktree as a manifest. It changes nothing there, and takes no lock. */
export class ManifestReader {
  private readonly states = new GitStateReader();
  private readonly converted = new ConvertedFiles();

  /** `writer` is a git that puts its objects elsewhere. */
  async read(repository: Repository, worktree: Worktree, writer: Git, options: ReadOptions): Promise<Reading> {
    const { project } = repository;
    await requireGitWorktree(project, worktree, 'keep checkpoints of');
    const reading = options.isUntouched ? untouched(project, worktree) : this.states.read(repository, worktree);
    const [checkouts, brought] = await Promise.all([reading, broughtTo(worktree)]);
    const [top, ...submodules] = checkouts as [Checkout, ...Checkout[]];
    const git = writer.at(worktree.path);
    const work = await withoutStaleSubmodules(git, await withoutSetupFiles(worktree.path, top.changes, brought));
    // What setup brought is no one's work, but the agent can delete it all the same.
    const setUp = await findSetupFiles(worktree, brought.borrowed);
    const changes = { ...work, edited: top.changes.edited, untracked: [...work.untracked, ...setUp.present] };
    const { found, leftOut, caches } = await selectFiles(
      git,
      worktree,
      [{ ...top, changes }, ...submodules],
      options.needed ?? [],
    );
    const converted = await this.converted.find(git, worktree, top);
    const listedAtMs = Date.now();
    const all = byPath([...converted, ...setUp.missing.map((path) => ({ path })), ...found]);
    const { contents, known } = await readFiles(git, [...all.values()], options.known);

    const isBorrowed = withinAny([...brought.borrowed, ...setUp.missing]);
    const committed = new Map(converted.map(({ path, plainId }) => [path, plainId]));
    const edited = new Set(pathsOf(changes.edited));
    const files: SavedFile[] = [];
    for (const { path } of sortedByPath(all.values())) {
      const content = contents.get(path);
      if (!content && (await exists(join(worktree.path, path))))
        leftOut.push({ path, reason: 'unreadable', isTracked: edited.has(path) });
      else if (content && !(content.kind === 'file' && content.id === committed.get(path)))
        files.push({
          path,
          ...content,
          ...(isBorrowed(path) && { isBorrowed: true }),
          ...(committed.has(path) && { isConverted: true }),
        });
    }

    const last = isSame(options.last?.git, top.state) ? options.last : undefined;
    const saved = byPath(files);
    const manifest: Manifest = {
      git: top.state,
      submodules: submodules.map(({ state }) => state),
      tip: top.state.branch === true ? top.state.head : await git.commitOf(branchRef(worktree.branch)),
      files,
      changes: await asListed(worktree.path, await shownChanges(project, git, work, saved, last), all, saved),
      leftOut: sortedByPath(leftOut),
      caches,
    };
    // What is being deleted must not become the last that is known of it.
    await requireHealthy(project, worktree);
    return { manifest, known, listedAtMs };
  }
}

/** A folder ends in a slash. A return to this moment keeps a link or a copy that was made later, unless it is `missing`. */
async function findSetupFiles(
  { path: top, links, copies }: Worktree,
  borrowed: string[],
): Promise<Record<'present' | 'missing', string[]>> {
  const recorded = [...links, ...Object.keys(copies)];
  const [ofBorrowed, ofRecorded] = [await statAll(top, borrowed), await statAll(top, recorded)];
  return {
    present: borrowed.map((path, at) => (ofBorrowed[at]?.isDirectory() ? `${path}/` : path)),
    missing: recorded.filter((_, at) => !ofRecorded[at]),
  };
}

/** Of the work that was saved. `last` had the same HEAD and index, so its word on a file that has not changed stands. */
async function shownChanges(
  project: Project,
  git: Git,
  work: Changes,
  files: Map<string, SavedFile>,
  last?: Manifest,
): Promise<Difference[]> {
  const was = byPath(last?.files ?? []);
  const isUnchanged = (path: string): boolean =>
    files.get(path)?.kind === 'file' && hasSameContent(was.get(path), files.get(path));
  const reused = byPath(last?.changes.filter(({ path }) => isUnchanged(path)) ?? []);
  const isDue = (path: string): boolean => files.has(path) && !reused.has(path);
  const edited = work.edited.filter(({ path, submodule }) => submodule || isDue(path));
  const fresh = await uncommittedDifferences(project, git, {
    ...work,
    edited,
    untracked: work.untracked.filter(isDue),
  });
  return sortedByPath([...fresh, ...uniq(uncommittedPaths(work)).flatMap((path) => reused.get(path) ?? [])]);
}

/** Git has read the files again for these changes. Where one has been written to meanwhile, its saved bytes stand in. */
async function asListed(
  top: string,
  changes: Difference[],
  listed: Map<string, Found>,
  saved: Map<string, SavedFile>,
): Promise<Difference[]> {
  const now = await statAll(top, pathsOf(changes));
  return changes.map((change, at) => {
    const [was, is, file] = [listed.get(change.path)?.stats, now[at], saved.get(change.path)];
    if (file?.kind !== 'file' || (was && is && stampOf(was) === stampOf(is))) return change;
    return { ...change, after: { mode: file.mode & 0o100 ? '100755' : '100644', id: file.id } };
  });
}
