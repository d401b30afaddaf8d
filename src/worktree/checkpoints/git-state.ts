import { basename, dirname, join, relative } from 'node:path';
import { uniqBy } from 'es-toolkit';
import { isWithin, statIfPresent } from '../../base/files.ts';
import type { Git } from '../../git/git.ts';
import { type Index, readIndex, withCopyOfIndex } from '../../git/index-file.ts';
import { type Changes, isStaged, markedAndPresent, readAllChanges } from '../../git/snapshot/changes.ts';
import { absentLike, type Entry, isAbsent, pathsOf } from '../../git/trees.ts';
import type { Repository } from '../repository.ts';
import { adminDir, adminNamedBy } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { stampOf } from './file-reader.ts';
import type { GitState } from './manifest.ts';
import { readOperation } from './operation.ts';

/** What is needed of an index. Its `paths` has only one file of each folder, which is enough to tell a cache. */
type Outline = Pick<Index, 'paths' | 'submodules' | 'marked'> & { hasAttributes: boolean };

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
    const head = changes.head ?? worktree.base;
    const state: GitState = {
      ...{ path, gitDir, head },
      branch: (path === '' && changes.branch === worktree.branch) || changes.branch,
      index: await indexLines(git, changes),
      intendedToAdd: pathsOf(
        changes.edited.filter(
          ({ staged, committed, unmerged }) => !unmerged && isAbsent(staged) && isAbsent(committed),
        ),
      ),
      assumedUnchanged: marked(/[hs]/),
      skippedInWorktree: marked(/s/i),
      operation,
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
    const { paths, submodules, marked } = await readIndex(git);
    const ordinary = paths.filter((path) => !basename(path).startsWith('.git'));
    const hasAttributes = paths.some((path) => path.endsWith('.gitattributes'));
    // A copy, since each of those strings keeps all of git's output in memory.
    const outline = structuredClone({ paths: uniqBy(ordinary, dirname), submodules, marked, hasAttributes });
    this.outlines.set(admin, { stamp, outline });
    return outline;
  }
}

async function indexLines(git: Git, { edited }: Changes): Promise<string[]> {
  const line = (path: string, { mode, id }: Entry): string => `${mode} ${id}\t${path}`;
  const lines = edited
    .filter((edit) => edit.unmerged || isStaged(edit))
    .map(({ path, staged, unmerged }) => line(path, unmerged ? absentLike(staged.id) : staged));
  const hasConflicts = edited.some(({ unmerged }) => unmerged);
  return hasConflicts ? [...lines, ...(await git.fields(['ls-files', '-z', '--unmerged']))] : lines;
}
