import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { asBytes } from '../../base/bytes.ts';
import { readIfPresent } from '../../base/files.ts';
import type { Git } from '../../git/git.ts';
import { NO_SIDE_EFFECTS } from '../../git/index-file.ts';
import { type GitState, isSame } from './manifest.ts';

const PATTERNS = 'info/sparse-checkout';
const CONFIG = 'config.worktree';

export async function readSparseness(admin: string): Promise<GitState['sparse']> {
  const patterns = await readIfPresent(join(admin, PATTERNS));
  return patterns === undefined ? undefined : { patterns, config: await readIfPresent(join(admin, CONFIG)) };
}

/** The next reset of the checkout then obeys it. */
export async function writeSparseness(git: Git, admin: string, sparse: GitState['sparse']): Promise<void> {
  const now = await readSparseness(admin);
  if (isSame(now, sparse)) return;
  if (now) await git.run([...NO_SIDE_EFFECTS, 'sparse-checkout', 'disable']);
  if (!sparse) return rm(join(admin, PATTERNS), { force: true });
  await mkdir(dirname(join(admin, PATTERNS)), { recursive: true });
  await writeFile(join(admin, PATTERNS), asBytes(sparse.patterns));
  if (sparse.config !== undefined) await writeFile(join(admin, CONFIG), asBytes(sparse.config));
}
