import { readBlobs, readSmallFile } from '../blobs.ts';
import type { Git } from '../git.ts';
import { GITLINK_MODE, isAbsent } from '../trees.ts';
import type { Edit } from './changes.ts';

const MAX_TEXT_BYTES = 1024 * 1024;

const linesOf = (bytes?: Buffer): string[] => bytes?.toString('latin1').split('\n') ?? [];

type Staged = Pick<Edit, 'path' | 'committed' | 'staged'>;

/**
 * Of the entries that differ from their files, those whose content is in neither HEAD nor the file, so that `git add`
 * would destroy it. A file that still has every line that was staged has only grown since.
 */
export async function onlyStaged(git: Git, entries: Staged[]): Promise<Staged[]> {
  const suspects = entries.filter(
    ({ staged, committed }) => !isAbsent(staged) && staged.mode !== GITLINK_MODE && staged.id !== committed.id,
  );
  const ids = suspects.flatMap(({ staged, committed }) => [staged.id, committed.id]);
  const blobs = await readBlobs(git, ids, MAX_TEXT_BYTES);
  const found: Staged[] = [];
  for (const edit of suspects) {
    const file = await readSmallFile(git.cwd, edit.path, MAX_TEXT_BYTES);
    const elsewhere = new Set(['', ...linesOf(file), ...linesOf(blobs.get(edit.committed.id))]);
    const staged = blobs.get(edit.staged.id);
    if (!staged || linesOf(staged).some((line) => !elsewhere.has(line) && !elsewhere.has(`${line}\r`)))
      found.push(edit);
  }
  return found;
}
