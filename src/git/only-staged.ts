import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { statAll } from '../base/bulk.ts';
import { asBytes } from '../base/bytes.ts';
import { orAbsent } from '../base/files.ts';
import type { Edit } from './changes.ts';
import type { Git } from './git.ts';
import { GITLINK_MODE, isAbsent, readBlobs } from './trees.ts';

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
  const [blobs, stats] = await Promise.all([
    readBlobs(git, ids, MAX_TEXT_BYTES),
    statAll(
      git.cwd,
      suspects.map(({ path }) => path),
    ),
  ]);
  const found: Staged[] = [];
  for (const [at, edit] of suspects.entries()) {
    const isReadable = stats[at]?.isFile() && stats[at].size <= MAX_TEXT_BYTES;
    const file = isReadable ? await orAbsent(readFile(asBytes(join(git.cwd, edit.path)))) : undefined;
    const elsewhere = new Set(['', ...linesOf(file), ...linesOf(blobs.get(edit.committed.id))]);
    const staged = blobs.get(edit.staged.id);
    if (!staged || linesOf(staged).some((line) => !elsewhere.has(line) && !elsewhere.has(`${line}\r`)))
      found.push(edit);
  }
  return found;
}
