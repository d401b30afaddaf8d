import type { Git } from '../../../git/git.ts';
import { filteredSince } from '../../../git/snapshot/changes.ts';
import { diffTrees, type Entry, pathsOf } from '../../../git/trees.ts';
import { statAll } from '../../../os/bulk-files.ts';
import { hasUsualMode, unconverted } from '../../remove/trash/unchanged-files.ts';
import type { Worktree } from '../../store/records.ts';
import type { Found } from './file-reader.ts';
import type { Checkout } from './git-state.ts';

/** More than this is Git LFS's, or came with a sync. Git can give those back. */
const MAX_BYTES = 50 * 1024 * 1024;

/** `plain` is its committed entry, if a checkout writes that just as it is stored. */
type Candidate = { path: string; plain?: Entry };

/** Finds the files that git calls unchanged, though a checkout might not give them back, as when it converts line endings. */
export class ConvertedFiles {
  private committed?: { head: string; files: Candidate[] };

  /** One whose bytes are those of its `plainId` need not be saved after all. */
  async find(
    git: Git,
    worktree: Worktree,
    { state, changes, index }: Checkout,
  ): Promise<(Found & { plainId?: string })[]> {
    const { checkedOut } = worktree;
    if (this.committed?.head !== state.head)
      this.committed = { head: state.head, files: await committedFiles(git, worktree, state.head) };
    const filtered = index.hasFilters && checkedOut ? await filteredSince(git, checkedOut.toMs) : [];
    const isEdited = new Set(pathsOf(changes.edited));
    const all: Candidate[] = [...filtered.map((path) => ({ path })), ...this.committed.files];
    const candidates = all.filter(({ path }) => !isEdited.has(path));
    const allStats = await statAll(worktree.path, pathsOf(candidates));
    const found = candidates.flatMap(({ path, plain }, at) => {
      const stats = allStats[at];
      if (!stats?.isFile()) return [];
      return { path, stats, plainId: plain && hasUsualMode(stats, plain.mode.endsWith('755')) ? plain.id : undefined };
    });
    let bytes = 0;
    return found
      .sort((one, other) => one.stats.size - other.stats.size)
      .filter(({ stats }) => {
        bytes += stats.size;
        return bytes <= MAX_BYTES;
      });
  }
}

async function committedFiles(git: Git, { bases, base }: Worktree, head: string): Promise<Candidate[]> {
  // A fork's start has its original's commits. It may be gone, if the target was rewritten.
  const start = bases?.[0] ?? base;
  const differences = head === start ? [] : await diffTrees(git, start, head).catch(() => []);
  const files = differences.filter(({ after }) => after.mode.startsWith('100'));
  const plain = files.length > 0 ? await unconverted(git, pathsOf(files)) : undefined;
  return files.map(({ path, after }) => ({ path, plain: plain?.has(path) ? after : undefined }));
}
