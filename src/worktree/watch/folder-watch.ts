import { withoutSlash } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import type { Git } from '../../git/git.ts';
import { ignoredAmong } from '../../git/snapshot/changes.ts';
import type { Repository } from '../repository.ts';
import type { Worktree } from '../store/records.ts';
import { FolderTree } from './folder-tree.ts';
import { FsEvents } from './fs-events.ts';
import type { OnChange, Scope, Source } from './source.ts';

/** Parts of the git folder that are busy, large, or both, and say nothing about status. */
const GIT_NOISE = ['objects', 'logs', 'lfs', 'modules', 'hooks', 'rr-cache', 'spinney'];

async function ignoredFolders(git: Git, among?: string[]): Promise<string[]> {
  if (among) return ignoredAmong(git, among);
  const listed = await git.fields(['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']);
  const folders = listed.filter((path) => path.endsWith('/')).map(withoutSlash);
  // That also lists a folder which merely holds nothing else yet, and a file made there would be missed.
  return ignoredAmong(git, folders);
}

/** All who follow one folder have one source between them. */
class Shared {
  readonly listeners = new Set<OnChange>();
  readonly source: Source;
  hasStarted = false;

  constructor(scope: Scope) {
    this.source = new (process.platform === 'darwin' ? FsEvents : FolderTree)(scope, (paths) => {
      this.hasStarted = true;
      for (const listener of [...this.listeners]) listener(paths);
    });
  }
}

/** Reports changes under a folder. Its first report, once it has started, is that anything may have changed. */
export class FolderWatch {
  private static readonly all = new Map<Worktree | string, Shared>();
  private readonly shared: Shared;

  private constructor(
    private readonly key: Worktree | string,
    scope: Scope,
    private readonly onChange: OnChange,
  ) {
    this.shared = FolderWatch.all.get(key) ?? new Shared(scope);
    FolderWatch.all.set(key, this.shared);
    this.shared.listeners.add(onChange);
    if (this.shared.hasStarted) queueMicrotask(() => this.shared.listeners.has(onChange) && onChange([]));
  }

  /** A worktree's files, or without one the main checkout's, less the ignored folders. */
  static ofCheckout({ git, project }: Repository, worktree: Worktree | undefined, onChange: OnChange): FolderWatch {
    const root = worktree?.path ?? project.root;
    const skipped: Scope['skipped'] = async (among) => ['.git', ...(await ignoredFolders(git.at(root), among))];
    return new FolderWatch(worktree ?? root, { root, skipped }, onChange);
  }

  /** Refs, and each checkout's HEAD, index and lock. */
  static ofGitFolder({ commonDir: root }: Project, onChange: OnChange): FolderWatch {
    return new FolderWatch(root, { root, skipped: async () => GIT_NOISE, isEssential: true }, onChange);
  }

  /** Some changes come late, and sooner after `stir`. */
  get isPartial(): boolean {
    return this.shared.source.isPartial;
  }

  /** Call this when changes are likely, or when someone wants to know of them. */
  stir(): void {
    this.shared.source.stir();
  }

  /** Call this when a checkout's index may have changed: a file added by force makes an ignored folder matter. */
  async heedTrackedFiles(git: Git): Promise<void> {
    const { source } = this.shared;
    const folders = [...source.skipped].filter((path) => path !== '.git');
    if (folders.length === 0) return;
    const listing = git.about(folders).run(['ls-files']);
    if (await listing.catch(() => '')) source.restart();
  }

  close(): void {
    const { listeners, source } = this.shared;
    if (!listeners.delete(this.onChange) || listeners.size > 0) return;
    source.close();
    FolderWatch.all.delete(this.key);
  }
}
