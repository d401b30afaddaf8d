import { createHash } from 'node:crypto';
import { mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { difference, uniq } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { exists, listIfPresent } from '../../base/files.ts';
import { checkpointsFolder, makeStateFolder } from '../../base/project.ts';
import { replaceFile } from '../../base/state-file.ts';
import { type Git, lineInput } from '../../git/git.ts';
import { isWhole, ObjectStore } from '../../git/object-store.ts';
import { existingIds } from '../../git/refs.ts';
import { bytesUnder, deleteAll } from '../../os/bulk-files.ts';
import { floorFor } from '../remove/trash/keep-objects.ts';
import type { Repository } from '../repository.ts';
import { TemporaryStore } from '../review/temporary-store.ts';
import type { Worktree } from '../store/records.ts';
import { blobsIn, commitsIn, type Manifest, stagedBlobsIn } from './manifest.ts';

/**
 * One worktree's manifests and git objects. Each checkpoint adds a pack of what the one before it lacked. The folder is
 * one that git can read objects from, but no ref leads there, so nothing in it is ever pushed or collected.
 */
export class Storage {
  readonly folder: string;

  constructor(
    private readonly repository: Repository,
    private readonly worktree: Worktree,
  ) {
    this.folder = join(checkpointsFolder(repository.project), worktree.id);
  }

  /** Its folder, as the object store names it. */
  private get key(): string {
    return join('checkpoints', this.worktree.id);
  }

  private get packs(): string {
    return join(this.folder, 'pack');
  }

  private get manifests(): string {
    return join(this.folder, 'manifests');
  }

  /** Lends a store that can read these objects and the repository's. What is written there lasts only if it is `saved`. */
  async withObjects<T>(use: (store: TemporaryStore) => Promise<T>): Promise<T> {
    await makeStateFolder(this.repository.project, this.packs);
    const store = await TemporaryStore.create(this.repository, this.folder);
    try {
      return await use(store);
    } finally {
      await store.remove();
    }
  }

  /** Returns its id. `last` is one that has been saved already. */
  async save(git: Git, manifest: Manifest, last?: Manifest): Promise<string> {
    const [had, hadBlobs] = last ? [this.ownCommits(last), blobsIn(last)] : [[], []];
    await this.pack(git, difference(this.ownCommits(manifest), had), difference(blobsIn(manifest), hadBlobs), had);
    const text = JSON.stringify(manifest);
    const id = createHash('sha256').update(text).digest('hex').slice(0, 24);
    const file = join(this.manifests, id);
    await makeStateFolder(this.repository.project, this.manifests);
    if (!(await exists(file))) await replaceFile(file, await promisify(gzip)(text), { mode: 0o600 });
    return id;
  }

  async load(id: string): Promise<Manifest> {
    try {
      return JSON.parse((await promisify(gunzip)(await readFile(join(this.manifests, id)))).toString());
    } catch {
      throw this.lost('its list of files is damaged or gone');
    }
  }

  /** Gives the repository what a manifest's refs and index will name. Its other files never go there: some are secrets. */
  async bringBack(git: Git, manifest: Manifest): Promise<void> {
    const { project, git: own } = this.repository;
    const [commits, blobs, staged] = [commitsIn(manifest), blobsIn(manifest), stagedBlobsIn(manifest)];
    if ((await existingIds(git, blobs)).length < blobs.length) throw this.lost('some of its files are gone');
    await new ObjectStore(project, own).bringBackLargeFiles(this.key);
    if ((await isWhole(own, commits)) && (await existingIds(own, uniq(staged))).length === uniq(staged).length) return;
    if (!(await isWhole(git, commits))) throw this.lost('git has deleted the commits that it was built on');
    await this.copyToRepository(git, [...commits, ...staged]);
  }

  /** Gives the repository these objects, and all that they lead to. */
  async copyToRepository(git: Git, objects: string[]): Promise<void> {
    const { project, git: own } = this.repository;
    const packs = join(project.commonDir, 'objects', 'pack');
    const floor = await own.lines(['rev-parse', '--branches']);
    await mkdir(packs, { recursive: true });
    const input = lineInput([...objects, ...floor.map((commit) => `^${commit}`)]);
    await git.run(
      ['pack-objects', '--revs', '--quiet', '--non-empty', '--missing=allow-any', join(packs, 'pack')],
      input,
    );
  }

  /** Keeps the Git LFS content of the commits that a return from one manifest to another leaves behind. */
  keepLargeFiles(git: Git, from: Manifest, to: Manifest): Promise<void> {
    return new ObjectStore(this.repository.project, git).keepLargeFiles(this.key, commitsIn(from), to.git.head);
  }

  async countPacks(): Promise<number> {
    return (await listIfPresent(this.packs)).filter((name) => name.endsWith('.pack')).length;
  }

  /** The space that these manifests' objects take, with the Git LFS files, which are never thinned. */
  bytesNeededBy(ids: string[]): Promise<number> {
    return this.withObjects(async ({ git }) => {
      const { commits, blobs } = await this.objectsOf(git, ids);
      const floor = commits.length > 0 ? await floorFor(this.repository, this.worktree) : [];
      const input = lineInput([...commits, ...blobs, ...floor.map((commit) => `^${commit}`)]);
      const size = await git.run(['rev-list', '--objects', '--disk-usage', '--missing=allow-any', '--stdin'], input);
      return Number(size) + (await bytesUnder([join(this.folder, 'lfs')]));
    });
  }

  /** Deletes all that these manifests do not need, and leaves one pack. */
  async compact(ids: string[]): Promise<void> {
    const old = await listIfPresent(this.packs);
    const name = await this.withObjects(async ({ git }) => {
      const { commits, blobs } = await this.objectsOf(git, ids);
      return this.pack(git, commits, blobs, []);
    });
    await deleteAll(
      this.packs,
      old.filter((file) => !name || !file.includes(name)),
    );
    await deleteAll(this.manifests, difference(await listIfPresent(this.manifests), ids));
  }

  /** The commit that it started from is left to the repository, if that came from a branch which is to last. */
  private ownCommits(manifest: Manifest): string[] {
    const { base, bases = [], inherited, target } = this.worktree;
    const isStacked = inherited || this.repository.store.worktrees.some(({ branch }) => branch === target);
    return difference(commitsIn(manifest), bases.includes(base) && !isStacked ? [base] : []);
  }

  /** A manifest that cannot be read needs nothing. */
  private async objectsOf(git: Git, ids: string[]): Promise<{ commits: string[]; blobs: string[] }> {
    const [commits, blobs] = [new Set<string>(), new Set<string>()];
    for (const id of new Set(ids)) {
      const manifest = await this.load(id).catch(() => undefined);
      for (const commit of manifest ? this.ownCommits(manifest) : []) commits.add(commit);
      for (const blob of manifest ? blobsIn(manifest) : []) blobs.add(blob);
    }
    const areAllWhole = await isWhole(git, [...commits]);
    const whole: string[] = [];
    for (const commit of commits) if (areAllWhole || (await isWhole(git, [commit]))) whole.push(commit);
    return { commits: whole, blobs: await existingIds(git, [...blobs]) };
  }

  private async pack(git: Git, commits: string[], blobs: string[], had: string[]): Promise<string | undefined> {
    if (commits.length + blobs.length === 0) return undefined;
    const { repository, worktree } = this;
    const floor = commits.length > 0 ? [...(await floorFor(repository, worktree)), ...had] : [];
    return new ObjectStore(repository.project, git).keep(join(this.key, 'pack'), [...commits, ...blobs], floor);
  }

  private lost(why: string): SpinneyError {
    const { name } = this.worktree;
    const message = `That checkpoint of ${name} can no longer be used: ${why}.`;
    return new SpinneyError('checkpoint-lost', message, `Choose another from: spinney checkpoints ${name}`);
  }
}
