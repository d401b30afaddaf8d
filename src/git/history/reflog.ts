import { nonEmptyLines } from '../../base/text.ts';
import type { Git } from '../git.ts';

export interface ReflogEntry {
  commit: string;
  parents: string[];
  /** As in "merge main: Fast-forward". Git writes these in English whatever the locale. */
  action: string;
}

/** Newest first. Empty for a ref with no commits, or with no log. */
export async function readReflog(git: Git, ref = 'HEAD', ...limits: string[]): Promise<ReflogEntry[]> {
  const format = ['--no-show-signature', '--format=%H %P%x00%gs'];
  const { stdout } = await git.attempt(['log', '--walk-reflogs', ...format, ...limits, ref, '--']);
  return nonEmptyLines(stdout).map((line) => {
    const [ids = '', action = ''] = line.split('\0');
    const [commit = '', ...parents] = ids.trim().split(' ');
    return { commit, parents, action };
  });
}

/** Whether that entry's commit was made then, and not brought from elsewhere. */
export function isNewCommit({ action }: ReflogEntry): boolean {
  return /^(commit\b|[^:]*\((pick|continue)\):|[^:]*: Merge made by)/.test(action);
}
