import { copyFile, link, mkdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { uniq } from 'es-toolkit';
import { exists, listIfPresent } from '../base/files.ts';
import { newId } from '../base/ids.ts';
import { makeStateFolder, type Project } from '../base/project.ts';
import { type Git, lineInput } from './git.ts';
import { existingIds } from './refs.ts';

/** What is still kept of the history that the repository has too, in case the user rewrites its latest commits. */
const MARGIN_COMMITS = 10;
const MAX_MARGIN_BYTES = 256 * 1024;
/** In a partial clone, git would otherwise fetch what it lacks. */
const AS_IT_IS = '--missing=allow-any';

async function linkIfLacking(from: string, to: string): Promise<void> {
  if (!(await exists(from)) || (await exists(to))) return;
  await mkdir(dirname(to), { recursive: true });
  await link(from, to).catch(() => copyFile(from, to));
}

/**
 * Spinney's own store of git objects. Each key has a pack, which holds only what the repository's lasting history
 * lacks. No ref names them, so they are never pushed or logged, and they lie where `git gc` does not look.
 */
export class ObjectStore {
  constructor(
    private readonly project: Project,
    private readonly git: Git,
  ) {}

  folderOf(key: string): string {
    return join(this.project.stateDir, 'store', key);
  }

  /** Keeps these commits and blobs with all that they need, down to the history of the `floor` commits. Returns the pack's id. */
  async keep(key: string, objects: string[], floor: string[], signal?: AbortSignal): Promise<string> {
    await makeStateFolder(this.project, this.folderOf(key));
    const input = lineInput([...uniq(objects), ...floor.map((commit) => `^${commit}`)]);
    const quickly = ['--window=0', '--compression=1', '--no-use-bitmap-index'];
    const options = ['--revs', '--quiet', '--non-empty', AS_IT_IS, ...quickly];
    return this.git.run(['pack-objects', ...options, join(this.folderOf(key), 'pack')], { ...input, signal });
  }

  /** Keeps the Git LFS content of the commits since `base`, which `git lfs prune` deletes once no ref leads to them. */
  async keepLargeFiles(key: string, tips: string[], base: string): Promise<void> {
    if (!(await exists(this.lfsPath('')))) return;
    const plain = ['--text', '--no-textconv', '--no-ext-diff', '--no-color', '--no-show-signature'];
    const log = ['log', '--format=', '--patch', ...plain, '-G^oid sha256:'];
    const patches = await this.git.run([...log, ...tips, `^${base}`, '--']);
    for (const [, id = ''] of patches.matchAll(/^\+oid sha256:([0-9a-f]{64})$/gm))
      await linkIfLacking(this.lfsPath(id), join(this.folderOf(key), 'lfs', id));
  }

  private lfsPath(id: string): string {
    return join(this.project.commonDir, 'lfs', 'objects', id.slice(0, 2), id.slice(2, 4), id);
  }

  /** A floor some way below `lasting`, or at it, if what lies between that and `floor` is small. Else `floor`. */
  async withMargin(floor: string[], lasting: string[]): Promise<string[]> {
    if (floor.length === 0) return lasting;
    const below = lasting.map((commit) => `${commit}~${MARGIN_COMMITS}`);
    const earlier = await existingIds(this.git, below);
    for (const lower of [earlier, lasting]) {
      const size = ['rev-list', '--objects', '--disk-usage', AS_IT_IS, ...floor, '--not', ...lower, '--'];
      if (Number(await this.git.run(size)) <= MAX_MARGIN_BYTES) return lower;
    }
    return floor;
  }

  /** Gives the repository a key's objects again. They stay there only if a ref or an index comes to name them. */
  async bringBack(key: string): Promise<void> {
    const packs = join(this.project.commonDir, 'objects', 'pack');
    const files = await listIfPresent(this.folderOf(key));
    await mkdir(packs, { recursive: true });
    // Git takes a pack for whole once its index is there.
    for (const name of ['.pack', '.idx'].flatMap((ending) => files.filter((file) => file.endsWith(ending)))) {
      const draft = join(packs, `tmp_${newId()}`);
      await copyFile(join(this.folderOf(key), name), draft);
      await rename(draft, join(packs, name));
    }
    await this.bringBackLargeFiles(key);
  }

  async bringBackLargeFiles(key: string): Promise<void> {
    for (const id of await listIfPresent(join(this.folderOf(key), 'lfs')))
      await linkIfLacking(join(this.folderOf(key), 'lfs', id), this.lfsPath(id));
  }

  drop(key: string): Promise<void> {
    return rm(this.folderOf(key), { recursive: true, force: true });
  }
}

/** Whether the repository has these commits and all that they need. */
export async function isWhole(git: Git, commits: string[]): Promise<boolean> {
  const check = ['rev-list', '--objects', '--quiet', '--missing=allow-promisor', ...commits, '--not', '--branches'];
  // With that option, newer gits pass over a commit that is itself missing.
  return (await existingIds(git, commits)).length === commits.length && git.succeeds([...check, '--']);
}
