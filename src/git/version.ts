import { SpinneyError } from '../base/errors.ts';
import type { Git } from './git.ts';

/** The first with `git merge-tree --write-tree`. */
const OLDEST = { major: 2, minor: 38 };

export function oldGit(version = 'on your PATH'): SpinneyError {
  return new SpinneyError(
    'old-git',
    `git ${version} is older than ${OLDEST.major}.${OLDEST.minor}.`,
    `Install git ${OLDEST.major}.${OLDEST.minor} or newer, and put it on PATH.`,
  );
}

/** Returns its version. */
export async function requireNewEnough(git: Git): Promise<string> {
  const [version = '', major, minor] = /(\d+)\.(\d+)\S*/.exec(await git.run(['version'])) ?? [];
  if ((Number(major) - OLDEST.major || Number(minor) - OLDEST.minor) >= 0) return version;
  throw oldGit(version || undefined);
}
