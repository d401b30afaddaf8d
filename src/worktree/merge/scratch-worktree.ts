import { createHash } from 'node:crypto';
import { mkdir, realpath, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { mapAsync, range } from 'es-toolkit';
import * as z from 'zod';
import { exists, isWithin, listIfPresent, readIfPresent, withinAny, withoutSlash } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import type { Project } from '../../base/project.ts';
import { StateFile } from '../../base/state-file.ts';
import { sharedStateDir } from '../../base/user-folders.ts';
import type { Git } from '../../git/git.ts';
import { branchRef, SCRATCH_LOCK, unfinishedIn } from '../../git/refs.ts';
import { readChanges } from '../../git/snapshot/changes.ts';
import { followGitlinks } from '../../git/submodules.ts';
import { GITLINK_MODE } from '../../git/trees.ts';
import { deleteAll, deleteTree } from '../../os/bulk-files.ts';
import { preparePrivateFolder, privateFolderIn } from '../../os/socket-path.ts';
import { walk } from '../../os/walk.ts';
import { linkGitCryptKeys } from '../create/git-crypt.ts';
import { composeProjectFor } from '../create/names.ts';
import { tidyWorktreeDir } from '../create/placement.ts';
import { isCache } from '../remove/caches.ts';
import type { Repository } from '../repository.ts';
import { fingerprint, isAsSetupLeftIt, toolConfigsAt } from '../setup/copies.ts';
import { MANIFESTS_AND_LOCKFILES } from '../setup/detect-installs.ts';
import { isDependency, USES_SOURCES } from '../setup/package-managers.ts';
import { releasePort } from '../setup/ports.ts';
import { adminDir, adminNamedBy, adminsFolder, listAdmins } from '../store/admin-folder.ts';
import { type Worktree, worktreeRecord } from '../store/records.ts';

/** More than one is made only while a hook or a check is running in the others. */
export const MAX_SCRATCH_WORKTREES = 4;
/** A session's name cannot start with a dot, so such a folder is never one's worktree. */
const SCRATCH_PREFIX = '.check-';
/** What a program that was cut short, or that used git here, may have left in the admin folder. */
const GIT_LEFTOVERS = ['index.lock', 'HEAD.lock', 'MERGE_HEAD', 'sequencer', 'rebase-merge', 'rebase-apply'];

const schema = z.looseObject({
  /** Setup takes it for a worktree like any other. It is not on record and has no marker, so nothing else does. */
  worktree: worktreeRecord.nullable().default(null),
  /** What it was last set up for, and when. Null if that did not finish. */
  setUp: z.object({ recipe: z.string(), atMs: z.number() }).nullable().default(null),
});

type Stored = z.infer<typeof schema>;

/** A checkout in which hooks and checks see a commit before it lands. It holds no one's work. */
export class ScratchWorktree {
  private constructor(
    private readonly project: Project,
    private readonly file: StateFile<Stored>,
    readonly slot: number,
  ) {}

  static async open(project: Project, slot: number): Promise<ScratchWorktree> {
    const path = join(project.stateDir, slot === 0 ? 'scratch.json' : `scratch-${slot}.json`);
    return new ScratchWorktree(project, await StateFile.open(path, { version: 1, schema }), slot);
  }

  /** Those that have been made. */
  static async all(project: Project): Promise<ScratchWorktree[]> {
    const all = await mapAsync(range(MAX_SCRATCH_WORKTREES), (slot) => ScratchWorktree.open(project, slot));
    return all.filter(({ lastPath }) => lastPath !== undefined);
  }

  private get lockReason(): string {
    return this.slot === 0 ? SCRATCH_LOCK : `${SCRATCH_LOCK} (${this.slot})`;
  }

  get lastPath(): string | undefined {
    return this.file.data.worktree?.path;
  }

  /** Gives the checkout, made afresh if it is missing or damaged. Git cannot add two worktrees at once. */
  async ensure(repository: Repository, worktreeDir: string): Promise<Worktree> {
    const dir = await prepareScratchDir(repository, worktreeDir);
    const old = this.file.data.worktree;
    if (old && dirname(old.path) === dir && (await this.isIntact(old))) return old;

    await this.clearAway([worktreeDir]);
    await deleteOrphans(dir);
    const path = join(dir, SCRATCH_PREFIX + newId());
    const fresh = { id: old?.id ?? newId(), name: 'check', path, branch: '', target: null, base: '', adminId: null };
    const composeProject = composeProjectFor(this.project, fresh.name, fresh.id);
    const worktree = worktreeRecord.parse({ ...fresh, composeProject, port: old?.port, pendingSetup: 'all' });
    await this.save({ worktree, setUp: null });
    const options = ['--quiet', '--detach', '--no-checkout', '--lock', '--reason', this.lockReason];
    const [anyCommit = 'HEAD'] = await repository.git.lines(['rev-list', '--max-count=1', '--branches']);
    await repository.git.run(['worktree', 'add', ...options, '--', path, anyCommit]);
    worktree.adminId = basename((await adminNamedBy(path)) ?? '');
    await this.file.save();
    return worktree;
  }

  private async isIntact(worktree: Worktree): Promise<boolean> {
    const admin = adminDir(this.project, worktree);
    return (await adminNamedBy(worktree.path)) === admin && (await exists(join(admin, 'HEAD')));
  }

  /** Frees its space. The next check makes it again, and installs afresh. */
  async remove(): Promise<void> {
    const { worktree } = this.file.data;
    if (!worktree) return;
    // So that it counts as half made if this is cut off.
    worktree.adminId = null;
    await this.file.save();
    await this.clearAway();
    await releasePort(this.project, worktree);
    await this.save({ worktree: null, setUp: null });
  }

  /** After a kill. Half of an admin folder can fail every git command, and a branch named for a hook counts as in use. */
  async recover(git: Git): Promise<void> {
    if (this.file.data.worktree?.adminId === null) return this.remove();
    await this.park(git);
  }

  /** Leaves it on a branch that does not exist, or `git log --all` would show work that never landed. */
  async park(git: Git): Promise<void> {
    const { worktree } = this.file.data;
    if (worktree && (await this.isIntact(worktree)))
      await git.at(worktree.path).attempt(['symbolic-ref', 'HEAD', branchRef(`spinney-idle-${worktree.id}`)]);
  }

  /** `dirs` are where else it may be, if the repository has moved with it. */
  private async clearAway(dirs: string[] = []): Promise<void> {
    const [name, admins] = [basename(this.lastPath ?? ''), adminsFolder(this.project)];
    for (const dir of name.startsWith(SCRATCH_PREFIX) ? [dirname(this.lastPath ?? ''), ...dirs] : []) {
      const named = await adminNamedBy(join(dir, name));
      // In a copy of a repository, the folder on record may still serve the original.
      if (named && dirname(named) !== admins && (await exists(named))) continue;
      await deleteTree(join(dir, name));
      await tidyWorktreeDir(this.project, dir);
    }
    for (const admin of await listAdmins(this.project))
      if ((await readIfPresent(join(admin, 'locked')))?.trim() === this.lockReason) await deleteTree(admin);
  }

  /** Leaves exactly `tree` on top of `head`, and what setup made. Returns whether that setup still serves. */
  async show(main: Git, worktree: Worktree, head: string, tree: string, settings: unknown): Promise<boolean> {
    const [git, admin] = [main.at(worktree.path), adminDir(this.project, worktree)];
    for (const leftover of GIT_LEFTOVERS) await rm(join(admin, leftover), { recursive: true, force: true });
    if (await unfinishedIn(git, admin)) await git.attempt(['cherry-pick', '--quit']);
    // Git's sample pre-merge-commit looks for the other hooks here.
    if (!(await exists(join(admin, 'hooks')))) await symlink('../../hooks', join(admin, 'hooks'));
    await linkGitCryptKeys(this.project, worktree);
    const isUnharmed = await this.restoreWhatWasMade(worktree);
    // Never a reset, which would move any branch that the last run switched to.
    await git.run(['update-ref', '--no-deref', 'HEAD', head]);
    await git.run(['read-tree', '--reset', '-u', '--no-recurse-submodules', tree]);
    const arePresent = await mapAsync(Object.keys(worktree.made), (own) => exists(join(worktree.path, own)));
    const isWhole = isUnharmed && arePresent.every(Boolean);
    const serves = isWhole && this.file.data.setUp?.recipe === (await hashInstallInputs(git, worktree, settings));
    if (!serves) {
      worktree.made = {};
      await this.save({ setUp: null });
    }

    const isMade = withinAny(Object.keys(worktree.made));
    const leftBehind = (await untrackedIn(git)).filter((entry) => !isMade(entry));
    await deleteAll(worktree.path, leftBehind);
    if (await exists(join(worktree.path, '.gitmodules'))) await resetSubmodules(main, git);
    return serves;
  }

  /** Deletes what was written into installs since setup, such as caches. False if more than that has changed. */
  private async restoreWhatWasMade(worktree: Worktree): Promise<boolean> {
    const { setUp } = this.file.data;
    if (!setUp) return false;
    for (const entry of Object.keys(worktree.made)) {
      if (await isAsSetupLeftIt(worktree, entry)) continue;
      const written: string[] = [];
      for await (const { path, stats } of walk(worktree.path, entry))
        if (!stats.isDirectory() && stats.mtimeMs > setUp.atMs) written.push(path);
      await deleteAll(worktree.path, written);
      if (!(await isAsSetupLeftIt(worktree, entry))) return false;
    }
    return true;
  }

  /**
   * Call this between the copying and the installs. The function returned records what those made, which is
   * kept from run to run. Copies are not, so that each run has the main checkout's latest.
   */
  async watchSetup(git: Git, worktree: Worktree, settings: unknown): Promise<() => Promise<void>> {
    const fingerprints = async (): Promise<[string, string][]> =>
      mapAsync(await untrackedIn(git), async (entry) => [entry, await fingerprint(worktree.path, entry)]);
    const copies = new Map(await fingerprints());
    return async () => {
      const made = Object.fromEntries((await fingerprints()).filter(([entry, print]) => copies.get(entry) !== print));
      // A tracked file that an install has written is put back for the next run, which would then lack what it wrote.
      const hasEdited = (await git.run(['ls-files', '--modified'])) !== '';
      const recipe = await hashInstallInputs(git, { ...worktree, made }, settings);
      worktree.made = made;
      await this.save({ setUp: hasEdited ? null : { recipe, atMs: Date.now() } });
    };
  }

  private async save(changes: Partial<Stored>): Promise<void> {
    Object.assign(this.file.data, changes);
    await this.file.save();
  }
}

/** Outside the project: tools that search the folders above would find the main checkout's packages and configs. */
async function prepareScratchDir({ project, env }: Repository, worktreeDir: string): Promise<string> {
  for (const folder of [worktreeDir, join(sharedStateDir(env), 'checks')]) {
    if (isWithin(folder, project.root)) continue;
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const real = await realpath(folder);
    if (!isWithin(real, project.root)) return real;
  }
  preparePrivateFolder(privateFolderIn(tmpdir()));
  return realpath(privateFolderIn(tmpdir()));
}

/** Those of repositories that were deleted hold no work, but they do hold installs and copies of secrets. */
async function deleteOrphans(dir: string): Promise<void> {
  for (const name of (await listIfPresent(dir)).filter((each) => each.startsWith(SCRATCH_PREFIX))) {
    const admin = await adminNamedBy(join(dir, name));
    if (admin && !(await exists(admin))) await deleteTree(join(dir, name));
  }
}

/** Ignored or not, and a folder as one entry. */
async function untrackedIn(git: Git): Promise<string[]> {
  return (await git.fields(['ls-files', '-z', '--others', '--directory'])).map(withoutSlash);
}

async function resetSubmodules(main: Git, git: Git): Promise<void> {
  for (const command of ['git reset --hard', 'git clean -ffd'])
    await git.run(['submodule', '--quiet', 'foreach', '--recursive', command]);
  const moved = (await readChanges(git)).edited.filter(({ submodule, unstaged }) => submodule && unstaged);
  const gitlinks = moved.map(({ path, staged }) => ({ path, id: staged.id }));
  await followGitlinks(main, git, gitlinks);
}

function pathOf(entry: string): string {
  return entry.slice(entry.indexOf('\t') + 1);
}

/** Dependencies' own install scripts read these. */
function isReadByInstalls(entry: string): boolean {
  const path = pathOf(entry);
  if (entry.startsWith(GITLINK_MODE) || MANIFESTS_AND_LOCKFILES.has(basename(path))) return true;
  return /(^|\/)patches\/|\.prisma$/.test(path) || toolConfigsAt(path).length > 0;
}

async function usesSources(checkout: string, entries: string[]): Promise<boolean> {
  for (const path of entries.map(pathOf).filter((each) => Object.hasOwn(USES_SOURCES, basename(each)))) {
    const text = await readIfPresent(join(checkout, path)).catch(() => undefined);
    if (text !== undefined && USES_SOURCES[basename(path)]?.test(text)) return true;
  }
  return false;
}

/** What the installs left outside dependency folders and caches, they have built from the sources. */
async function hasBuilt({ path, made }: Worktree): Promise<boolean> {
  const isOutput = async (entry: string): Promise<boolean> =>
    !isDependency(`${entry}/`) && !/(^|\/)\.(husky|pnp)\b/.test(entry) && !(await isCache(path, `${entry}/`));
  return (await mapAsync(Object.keys(made), isOutput)).includes(true);
}

/**
 * A hash of all that decides what the installs make: the settings, the manifests and the like, and the submodules'
 * commits. If they use the project's sources, or were seen to build something, it is every file.
 */
async function hashInstallInputs(git: Git, worktree: Worktree, settings: unknown): Promise<string> {
  const all = await git.fields(['ls-files', '-z', '--stage']);
  const inputs = (await hasBuilt(worktree)) || (await usesSources(git.cwd, all)) ? all : all.filter(isReadByInstalls);
  const recipe = JSON.stringify([settings, inputs]);
  return createHash('sha1').update(recipe).digest('base64');
}
