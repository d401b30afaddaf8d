import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { difference } from 'es-toolkit';
import { SpinneyError } from '../../../base/errors.ts';
import { exists } from '../../../base/files.ts';
import { nonEmptyLines } from '../../../base/text.ts';
import { nulInput } from '../../../git/git.ts';
import { NO_SIDE_EFFECTS, readIndex, setEntries, withIndexOf } from '../../../git/index-file.ts';
import type { Repository } from '../../repository.ts';
import type { Removal } from '../../store/records.ts';
import { openContents } from './contents.ts';
import { inTrash, trashedAdmin } from './paths.ts';

/** Writes the index and the files that `compact` dropped, while the worktree is still in the trash. */
export async function expand(repository: Repository, entry: Removal, files: string): Promise<void> {
  const { project, signal } = repository;
  const contents = await openContents(project, entry);
  const { head, staged, apart, expanded } = contents.data;
  if (!head || !apart || expanded) return;
  const indexFile = join(trashedAdmin(project, entry), 'index');
  // If this is cut off, the next look at the trash compacts it again.
  await repository.store.apply({ record: Object.assign(entry, { bytes: undefined }) });
  if (!(await exists(indexFile))) {
    await withIndexOf(project, inTrash(repository, files), head, async (git, draft) => {
      await setEntries(git, staged);
      await rename(draft, indexFile);
    });
  }
  const git = inTrash(repository, files).with({ GIT_INDEX_FILE: indexFile });
  const dropped = nulInput(difference((await readIndex(git)).paths, apart));
  const fromMs = Date.now();
  const write = [...NO_SIDE_EFFECTS, 'checkout-index', '--force', '--index', '-z', '--stdin'];
  const { exitCode, stderr } = await git.attempt(write, { ...dropped, signal });
  signal?.throwIfAborted();
  if (exitCode !== 0) {
    throw new SpinneyError(
      'git-failed',
      `git could not write the files of ${entry.worktree.name}, so it stays in the trash.`,
      `Put right what git reports, then undo again. The files that it had changed are in ${files}`,
      nonEmptyLines(stderr),
    );
  }
  contents.data.expanded = { fromMs, toMs: Date.now() };
  await contents.save();
}
