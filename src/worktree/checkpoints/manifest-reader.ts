import { join } from 'node:path';
import { filterAsync, uniq } from 'es-toolkit';
import { exists, withinAny } from '../../base/files.ts';
import type { Git } from '../../git/git.ts';
import { branchRef } from '../../git/refs.ts';
import { filteredSince } from '../../git/snapshot/changes.ts';
import { uncommittedDifferences, uncommittedPaths, withoutSetupFiles } from '../../git/snapshot/snapshot.ts';
import { withoutStaleSubmodules } from '../../git/submodules.ts';
import { type Difference, diffTrees, pathsOf } from '../../git/trees.ts';
import { statAll } from '../../os/bulk-files.ts';
import type { Repository } from '../repository.ts';
import { broughtTo } from '../setup/links.ts';
import { requireGitWorktree, requireHealthy } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { type Found, type KnownBlobs, readFiles } from './file-reader.ts';
import { type Checkout, GitStateReader } from './git-state.ts';
import { byPath, hasSameContent, isSame, type Manifest, type SavedFile, sortedByPath } from './manifest.ts';
import { MAX_FILE_BYTES, selectFiles } from './selection.ts';

export interface Reading {
  manifest: Manifest;
  known: KnownBlobs;
}

export interface ReadOptions {
  /** Blobs that are still to be had, so that their files need not be read. */
  known: KnownBlobs;
  /** The current checkpoint's. */
  last?: Manifest;
  /** Entries to save whatever their size. */
  needed?: string[];
}

/** Reads one worktree as a manifest. It changes nothing there, and takes no lock. */
export class ManifestReader {
  private readonly states = new GitStateReader();
  private committed?: { head: string; differences: Difference[] };

  /** `writer` is a git that puts its objects elsewhere. */
  async read(repository: Repository, worktree: Worktree, writer: Git, options: ReadOptions): Promise<Reading> {
    const { project } = repository;
    await requireGitWorktree(project, worktree, 'keep checkpoints of');
    const [checkouts, brought] = await Promise.all([this.states.read(repository, worktree), broughtTo(worktree)]);
    const [top, ...submodules] = checkouts as [Checkout, ...Checkout[]];
    const git = writer.at(worktree.path);
    const { found, leftOut, caches } = await selectFiles(git, worktree, checkouts, withinAny(options.needed ?? []));
    const clean = await this.convertedFiles(git, worktree, top);
    const missing = await missingSetupFiles(worktree);
    const all = byPath([...clean, ...missing, ...found]);
    const { contents, known } = await readFiles(git, [...all.values()], options.known);

    const isBorrowed = withinAny([...brought.borrowed, ...pathsOf(missing)]);
    const committed = new Map(clean.map(({ path, id }) => [path, id]));
    const files: SavedFile[] = [];
    for (const { path } of all.values()) {
      const content = contents.get(path);
      const isTracked = (): boolean => top.changes.edited.some((edit) => edit.path === path);
      if (!content && (await exists(join(worktree.path, path))))
        leftOut.push({ path, reason: 'unreadable', isTracked: isTracked() });
      else if (content && !(content.kind === 'file' && content.id === committed.get(path)))
        files.push({ path, ...content, ...(isBorrowed(path) && { isBorrowed: true }) });
    }

    const work = await withoutStaleSubmodules(git, await withoutSetupFiles(worktree.path, top.changes, brought));
    const reused = isSame(options.last?.git, top.state)
      ? unchangedSince(options.last, files)
      : new Map<string, Difference>();
    const isDue = (path: string): boolean => contents.has(path) && !reused.has(path);
    const edited = work.edited.filter(({ path, submodule }) => submodule || isDue(path));
    const fresh = await uncommittedDifferences(project, git, {
      ...work,
      edited,
      untracked: work.untracked.filter(isDue),
    });
    const changes = [...fresh, ...uniq(uncommittedPaths(work)).flatMap((path) => reused.get(path) ?? [])];
    const tip = top.state.branch === true ? top.state.head : await git.commitOf(branchRef(worktree.branch));
    // What is being deleted must not become the last that is known of it.
    await requireHealthy(project, worktree);
    const manifest: Manifest = {
      ...{ git: top.state, submodules: submodules.map(({ state }) => state), tip },
      ...{ files: sortedByPath(files), changes: sortedByPath(changes), leftOut: sortedByPath(leftOut), caches },
    };
    return { manifest, known };
  }

  /**
   * Files that git calls unchanged, though a checkout might not give their bytes back, as when it has evened out their
   * line endings. Each has the `id` of its committed blob, where that is known.
   */
  private async convertedFiles(git: Git, worktree: Worktree, checkout: Checkout): Promise<(Found & { id?: string })[]> {
    const { state, changes, index } = checkout;
    const { head } = state;
    if (this.committed?.head !== head) {
      // Its start may be gone, if its target was rewritten.
      const differences = head === worktree.base ? [] : await diffTrees(git, worktree.base, head).catch(() => []);
      this.committed = { head, differences };
    }
    const filtered = index.hasAttributes ? await filteredSince(git, worktree.checkedOut?.toMs) : [];
    const own = this.committed.differences.filter(({ after }) => after.mode.startsWith('100'));
    const isEdited = new Set(pathsOf(changes.edited));
    const candidates = [
      ...filtered.map((path) => ({ path })),
      ...own.map(({ path, after }) => ({ path, id: after.id })),
    ].filter(({ path }) => !isEdited.has(path));
    const stats = await statAll(worktree.path, pathsOf(candidates));
    return candidates
      .map((candidate, at) => ({ ...candidate, stats: stats[at] }))
      .filter((each) => each.stats?.isFile() && each.stats.size <= MAX_FILE_BYTES);
  }
}

/** The links and copies that have been deleted. A return to this moment must not keep them, as it does those made later. */
async function missingSetupFiles({ path: top, links, copies }: Worktree): Promise<Found[]> {
  const paths = await filterAsync([...links, ...Object.keys(copies)], async (path) => !(await exists(join(top, path))));
  return paths.map((path) => ({ path }));
}

/** The changes of an earlier manifest whose files are still the same. */
function unchangedSince(last: Manifest | undefined, files: SavedFile[]): Map<string, Difference> {
  const [was, is] = [byPath(last?.files ?? []), byPath(files)];
  const isUnchanged = ({ path }: Difference): boolean =>
    is.get(path)?.kind === 'file' && hasSameContent(was.get(path), is.get(path));
  return byPath(last?.changes.filter(isUnchanged) ?? []);
}
