import { createHash } from 'node:crypto';
import { basename, join } from 'node:path';
import { readIfPresent } from '../../base/files.ts';
import type { Git } from '../../git/git.ts';
import { GITLINK_MODE } from '../../git/trees.ts';
import { isCache } from '../remove/caches.ts';
import { MANIFESTS_AND_LOCKFILES } from '../setup/detect-installs.ts';
import { toolConfigsAt } from '../setup/local-files.ts';
import { isDependency } from '../setup/outputs.ts';
import { USES_SOURCES } from '../setup/package-managers.ts';
import type { Worktree } from '../store/records.ts';

function pathOf(entry: string): string {
  return entry.slice(entry.indexOf('\t') + 1);
}

/** Dependencies' own install scripts read these. */
function isReadByInstalls(entry: string): boolean {
  const path = pathOf(entry);
  return (
    entry.startsWith(GITLINK_MODE) ||
    /(^|\/)patches\/|\.prisma$/.test(path) ||
    MANIFESTS_AND_LOCKFILES.has(basename(path)) ||
    toolConfigsAt(path).length > 0
  );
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
  return (await Promise.all(Object.keys(made).map(isOutput))).includes(true);
}

/**
 * A hash of all that decides what the installs make: the settings, the manifests and the like, and the submodules'
 * commits. If they use the project's sources, or were seen to build something, it is every file.
 */
export async function hashInstallInputs(git: Git, worktree: Worktree, settings: unknown): Promise<string> {
  const all = await git.fields(['ls-files', '-z', '--stage']);
  const inputs = (await hasBuilt(worktree)) || (await usesSources(git.cwd, all)) ? all : all.filter(isReadByInstalls);
  return createHash('sha1')
    .update(JSON.stringify([settings, inputs]))
    .digest('base64');
}
