import { join } from 'node:path';
import { exists, isWithin } from '../../base/files.ts';
import type { Git } from '../../git/git.ts';
import { type Changes, readChanges } from '../../git/snapshot/changes.ts';

const MAX_TOUCHED_PATHS = 100;
/** So that whatever a watcher missed is put right. */
const MAX_PATCHING_MS = 30_000;
/** Git's own files change what other paths mean, and a name that is not UTF-8 cannot be given to git exactly. */
const REACHES_FURTHER = /(^|\/)\.git(ignore|attributes|modules|\/|$)|[\ufffd\udc80-\udcff]|^$|^\.\.\//u;

/**
 * Follows one checkout's uncommitted changes. In a large repository, asking git only about the paths that a watcher
 * named takes a tenth of the time, which decides how soon ten busy agents' conflicts show.
 */
export class ChangeTracker {
  private last?: { changes: Changes; wholeAt: number };

  /** Without `touched`, anything may have changed. */
  async read(git: Git, touched?: string[]): Promise<Changes> {
    const { last } = this;
    // If this reading fails, its paths are lost, so the next must be a whole one.
    this.last = undefined;
    const isRecent = last && performance.now() - last.wholeAt < MAX_PATCHING_MS;
    const patched = isRecent && touched?.length && (await patch(git, last.changes, touched));
    if (patched) this.last = { ...last, changes: patched };
    else this.last = { changes: await readChanges(git), wholeAt: performance.now() };
    return this.last.changes;
  }
}

/** On macOS a watcher gives accents as they are stored, and git composes them. */
function asGitSpells(path: string): string {
  return process.platform === 'darwin' ? path.normalize() : path;
}

async function patch(git: Git, known: Changes, touched: string[]): Promise<Changes | undefined> {
  if (touched.length > MAX_TOUCHED_PATHS || touched.some((path) => REACHES_FURTHER.test(path))) return undefined;
  // Asked about a path inside another repository, git says nothing of that repository.
  if (known.untracked.some((path) => path.endsWith('/')) || (await exists(join(git.cwd, '.gitmodules'))))
    return undefined;
  const fresh = await readChanges(git.about(touched)).catch(() => undefined);
  if (!fresh || fresh.head !== known.head) return undefined;
  const stands = (path: string): boolean =>
    !touched.some((top) => isWithin(path, top) || isWithin(path, asGitSpells(top)));
  return {
    ...fresh,
    edited: [...known.edited.filter(({ path }) => stands(path)), ...fresh.edited],
    untracked: [...known.untracked.filter(stands), ...fresh.untracked],
  };
}
