import { watch } from 'node:fs';
import { mkdir, readdir, rename } from 'node:fs/promises';
import { join } from 'node:path';
import type { GitAccess } from '../../agents/profile.ts';
import { orAbsent, statIfPresent } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import type { Repository } from '../../worktree/repository.ts';
import { adminDir } from '../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import type { Log } from '../process/log.ts';
import type { Session } from '../sessions/session.ts';

/** Of the shared git folder, what a commit writes. */
const WRITTEN = ['objects', 'refs/heads', 'reftable', 'logs', 'lfs', 'rr-cache'];
/** Git makes these when it first needs them, and a sandbox can neither open nor close a folder that is not there. */
const MADE_LATE = ['hooks', 'info', 'modules', 'lfs'];
/**
 * What may stay writable beside those: refs, and what comes and goes. A sandbox puts an empty file in the place of a
 * protected one that has gone, which git would take for a lock or an unfinished merge.
 */
const UNPROTECTED = /^(refs|packed-refs.*|shallow|gc\..*|.*\.lock|rebase-.*|sequencer|(?!HEAD$)[A-Z_]+)$/;
/** In a worktree's own admin folder, what leads git to a config, and what is ours. */
const PROTECTED_IN_ADMIN = /^(commondir|gitdir|config\.worktree|spinney.*)$/;

async function foldersAmong(paths: string[]): Promise<string[]> {
  const stats = await Promise.all(paths.map(statIfPresent));
  return paths.filter((_, at) => stats[at]?.isDirectory());
}

/** What an agent's sandbox must open for git to work in a worktree, and what it must keep closed. */
export async function gitAccessOf({ project, git }: Repository, worktree: Worktree): Promise<GitAccess> {
  const { commonDir } = project;
  const admin = adminDir(project, worktree);
  const shared = (name: string): string => join(commonDir, name);
  // That folder's mere presence turns rerere on.
  const hasRerere = (await git.ask(['config', '--type=bool', 'rerere.enabled'])) === 'true';
  const missing = [...MADE_LATE, ...(hasRerere ? ['rr-cache'] : [])];
  await Promise.all(missing.map((name) => orAbsent(mkdir(shared(name), { recursive: true }))));

  const entries = await readdir(commonDir, { withFileTypes: true });
  const closed = entries.filter(({ name }) => !WRITTEN.includes(name) && !UNPROTECTED.test(name));
  const own = (await readdir(admin, { withFileTypes: true })).filter(({ name }) => PROTECTED_IN_ADMIN.test(name));
  // A link in an open folder could be replaced, so no sandbox can protect what it leads to.
  const canOpen = !closed.some((entry) => entry.isSymbolicLink());
  const needsLock = !entries.some(({ name }) => name === 'reftable');
  return {
    admin,
    writable: [admin, ...(await foldersAmong(WRITTEN.map(shared)))],
    lockFolder: needsLock && canOpen ? commonDir : undefined,
    readOnly: [
      ...closed.filter((entry) => !entry.isSymbolicLink()).map(({ name }) => shared(name)),
      ...own.filter((entry) => !entry.isSymbolicLink()).map(({ name }) => join(admin, name)),
    ],
  };
}

/**
 * A `commondir` file in the shared git folder would lead git to a config that the agent wrote. No sandbox can forbid
 * that name, since its empty stand-in would break the main checkout. So one that appears is set aside.
 */
export function rejectRedirects(project: Project, session: Session, log: Log): void {
  const file = join(project.commonDir, 'commondir');
  const reject = (): void =>
    void orAbsent(rename(file, join(project.stateDir, 'rejected-commondir'))).catch((error: unknown) =>
      log.error(`removing ${file}`, error),
    );
  session.once('launch', () => {
    session.once('over', reject);
    try {
      const watcher = watch(project.commonDir, { persistent: false }, (_, name) => name === 'commondir' && reject());
      watcher.on('error', (error) => log.error(`watching ${project.commonDir}`, error));
      session.once('over', () => watcher.close());
    } catch (error) {
      log.error(`watching ${project.commonDir}`, error);
    }
  });
}
