import { join, relative } from 'node:path';
import { mapAsync, once } from 'es-toolkit';
import { isWithin, readIfPresent, statIfPresent } from '../../../base/files.ts';
import type { Project } from '../../../base/project.ts';
import { isEmptyBlob } from '../../../git/blobs.ts';
import type { Git } from '../../../git/git.ts';
import { type Index, LIST_INDEX, parseIndex, readIndex, withCopyOfIndex } from '../../../git/index-file.ts';
import { type Changes, isStaged, markedAndPresent, readAllChanges } from '../../../git/snapshot/changes.ts';
import { absentLike, type Entry, isAbsent, lackedBy, pathsOf } from '../../../git/trees.ts';
import { holdersIn } from '../../remove/caches.ts';
import type { Repository } from '../../repository.ts';
import { adminDir, adminNamedBy } from '../../store/admin-folder.ts';
import type { Worktree } from '../../store/records.ts';
import { cleanStateAt, type GitState } from '../manifest.ts';
import { readOperation } from '../operation.ts';
import { readSparseness } from '../sparse.ts';
import { stampOf } from './file-reader.ts';

/** The rows of `git ls-files -v --stage` that are not those of plain files, or are of attributes. */
const TELLING_ROW = /(?<=^|\0)(?:[^H] \d+ |H 160000 |[^\0]*[\t/]\.gitattributes(?=\0))[^\0]*/g;
/** Git LFS hides nothing. */
const HIDING_FILTER = /\sfilter=(?!lfs\s)/;

/** What is needed of an index. */
interface Outline extends Pick<Index, 'submodules' | 'marked'> {
  hasFilters: boolean;
  /** It reads all of the index, and is seldom needed. */
  holdsTracked(folder: string): Promise<boolean>;
}

/** A worktree or one of its submodules, as git sees it now. Its paths are from its own top. */
export interface Checkout {
  state: GitState;
  changes: Changes;
  index: Outline;
  /** Repositories that git tracks as submodules, but which have their git folders inside them. */
  embedded: string[];
}

/** Reads git's state in one worktree. It remembers each index, since to list a large one takes as long as a status. */
export class GitStateReader {
  private readonly outlines = new Map<string, { stamp?: string; outline: Outline }>();

  /** The checkout at `path` in the worktree, then its submodules at any depth. */
  async read(repository: Repository, worktree: Worktree, path = '', gitDir = ''): Promise<Checkout[]> {
    const { project } = repository;
    const top = adminDir(project, worktree);
    const [git, admin] = [repository.git.at(join(worktree.path, path)), join(top, gitDir)];
    // Most indexes mark nothing, so git need not wait to hear what this one does.
    const [index, plain, operation] = await Promise.all([
      this.outlineOf(git, admin),
      readAllChanges(git, { marked: [] }),
      readOperation(git, admin),
    ]);
    const hidden = new Set(await markedAndPresent(git.cwd, index));
    const unhide = (copy: Git): Promise<Changes> => readAllChanges(copy, index);
    const changes = hidden.size > 0 ? await withCopyOfIndex(project, git, join(admin, 'index'), unhide) : plain;
    const marked = (tags: RegExp): string[] =>
      pathsOf(index.marked.filter((each) => hidden.has(each.path) && tags.test(each.tag)));
    const state: GitState = {
      path,
      gitDir,
      head: changes.head ?? worktree.base,
      branch: (path === '' && changes.branch === worktree.branch) || changes.branch,
      index: await indexLines(git, changes),
      intendedToAdd: await intendedToAdd(git, changes),
      assumedUnchanged: marked(/[hs]/),
      skippedInWorktree: marked(/s/i),
      operation,
      sparse: await readSparseness(admin),
    };

    const own: Checkout = { state, changes, index, embedded: [] };
    const checkouts = [own];
    for (const submodule of new Set(index.submodules)) {
      const folder = join(git.cwd, submodule);
      if (!(await statIfPresent(folder))?.isDirectory()) continue;
      const named = await adminNamedBy(folder);
      if (named && isWithin(named, top) && (await statIfPresent(named)))
        checkouts.push(...(await this.read(repository, worktree, join(path, submodule), relative(top, named))));
      else own.embedded.push(`${submodule}/`);
    }
    return checkouts;
  }

  private async outlineOf(git: Git, admin: string): Promise<Outline> {
    const stats = await statIfPresent(join(admin, 'index'));
    const stamp = stats && stampOf(stats);
    const known = this.outlines.get(admin);
    if (stamp && known?.stamp === stamp) return known.outline;
    // To split all the rows of a large index would take longer than git does to list them.
    const rows = (await git.run(LIST_INDEX)).match(TELLING_ROW) ?? [];
    // A copy, since each of those strings keeps all of git's output in memory.
    const { paths, submodules, marked } = parseIndex(structuredClone(rows));
    const attributes = paths.filter((path) => path.endsWith('.gitattributes'));
    const rules = await mapAsync(attributes, (path) => readIfPresent(join(git.cwd, path)).catch(() => ''));
    const holders = once(async () => holdersIn(await readIndex(git)));
    const holdsTracked = async (folder: string): Promise<boolean> => (await holders()).has(folder);
    const outline = { submodules, marked, hasFilters: HIDING_FILTER.test(`${rules.join('\n')}\n`), holdsTracked };
    this.outlines.set(admin, { stamp, outline });
    return outline;
  }
}

/** What `GitStateReader` would find in a worktree that has only just been made. */
export async function untouched(project: Project, worktree: Worktree): Promise<Checkout[]> {
  const { base: head, branch, brought } = worktree;
  const state = { ...cleanStateAt(head), sparse: await readSparseness(adminDir(project, worktree)) };
  const index = { submodules: [], marked: [], hasFilters: false, holdsTracked: async () => false };
  return [{ state, changes: { head, branch, edited: [], untracked: [], ignored: brought }, index, embedded: [] }];
}

async function indexLines(git: Git, { edited }: Changes): Promise<string[]> {
  const line = (path: string, { mode, id }: Entry): string => `${mode} ${id}\t${path}`;
  const lines = edited
    .filter((edit) => edit.unmerged || isStaged(edit))
    .map(({ path, staged, unmerged }) => line(path, unmerged ? absentLike(staged.id) : staged));
  const hasConflicts = edited.some(({ unmerged }) => unmerged);
  return hasConflicts ? [...lines, ...(await git.fields(['ls-files', '-z', '--unmerged']))] : lines;
}

async function intendedToAdd(git: Git, { edited, head }: Changes): Promise<string[]> {
  const unstaged = edited.filter((edit) => edit.unstaged && !edit.unmerged);
  // Once its file has been deleted, such an entry looks like that of an empty file in HEAD.
  const doubtful = unstaged.filter((edit) => edit.deleted && isEmptyBlob(edit.staged.id) && !isStaged(edit));
  const gone = await lackedBy(git, head, pathsOf(doubtful));
  return [...pathsOf(unstaged.filter(({ staged }) => isAbsent(staged))), ...gone];
}
