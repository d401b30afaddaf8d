import { copyFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { SpinneyError } from '../base/errors.ts';
import { copyTree, orAbsent, statIfPresent, withoutSlash } from '../base/files.ts';
import { adminDir, amend, requireGitWorktree, unfinishedOperation } from './admin.ts';
import { type Changes, readAllChanges, withIndexCopy } from './changes.ts';
import { createWorktree, type Placement } from './create.ts';
import type { Worktree } from './records.ts';
import type { Repository } from './repository.ts';
import { inheritCopies } from './setup/copies.ts';

const MAX_READINGS = 10;
const PAUSE_MS = 50;

type ForkOrder = Placement & { name: string };

/** Makes a worktree with the original's commits, index, edits and untracked files. The original is only read. */
export async function forkWorktree(repository: Repository, original: Worktree, order: ForkOrder): Promise<Worktree> {
  const { project } = repository;
  await requireGitWorktree(project, original, 'fork');
  for (let reading = 0; reading < MAX_READINGS; reading++) {
    const unfinished = await unfinishedOperation(project, original);
    if (unfinished) {
      throw new SpinneyError(
        'unfinished',
        `${original.name} is in the middle of ${unfinished}, which a fork could not carry on.`,
        'Finish or abort it there, then fork.',
      );
    }
    const fork = await forkUnlessCommitting(repository, original, order);
    if (fork) return fork;
    await delay(PAUSE_MS);
  }
  throw new SpinneyError(
    'busy',
    `Another git command is at work in ${original.name}, so it could not be forked.`,
    `Try again in a moment. If no git runs there, delete ${join(adminDir(project, original), 'index.lock')} first.`,
  );
}

/** With an older index under a newer HEAD, the fork's next commit would take back the commits in between. */
async function forkUnlessCommitting(
  repository: Repository,
  original: Worktree,
  order: ForkOrder,
): Promise<Worktree | undefined> {
  const { project } = repository;
  const head = await repository.git.at(original.path).commitOf('HEAD');
  if (await isIndexBehindHead(adminDir(project, original))) return undefined;
  return withIndexCopy(repository, original, async (git, indexFile) => {
    // A split index depends on a file in the original's admin folder.
    await git.run(['update-index', '--no-split-index']);
    const changes = await readAllChanges(repository, original);
    if (changes.head !== head) return undefined;
    const { target, inherited, collected } = original;
    const start = { commit: head ?? original.base, target, inherited, isExact: true };
    return createWorktree(repository, { ...order, start }, async (fork) => {
      // Any that were committed are in the fork's checkout too.
      await amend(repository, fork, {
        links: original.links,
        collected: collected && { ...collected, before: collected.after },
      });
      await inheritCopies(repository, original, fork);
      await copyChanges(changes, original.path, fork.path);
      await copyFile(indexFile, join(adminDir(project, fork), 'index'));
      // The copied index describes the original's files. Unrefreshed, every status would read all of the fork's.
      await repository.git.at(fork.path).attempt(['update-index', '-q', '--refresh']);
    });
  });
}

/** `git commit -a` keeps the new index in its lock until after HEAD has moved. */
async function isIndexBehindHead(admin: string): Promise<boolean> {
  const [lock, reflog] = await Promise.all(['index.lock', 'logs/HEAD'].map((file) => statIfPresent(join(admin, file))));
  return lock !== undefined && reflog !== undefined && reflog.mtimeMs >= lock.mtimeMs;
}

async function copyChanges({ edited, untracked }: Changes, from: string, to: string): Promise<void> {
  const edits = edited.filter(({ submodule }) => !submodule);
  const added = untracked.map(withoutSlash);
  // All removals first, parents before children: a folder may have become a link, or a link a folder.
  for (const path of [...edits.map(({ path }) => path), ...added].sort()) {
    await orAbsent(rm(join(to, path), { recursive: true, force: true }));
  }
  for (const path of [...edits.filter(({ deleted }) => !deleted).map(({ path }) => path), ...added]) {
    // The agent is still at work, and may have deleted a file since it was listed.
    await orAbsent(copyTree(join(from, path), join(to, path)));
  }
}
