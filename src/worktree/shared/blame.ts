import { join } from 'node:path';
import { statIfPresent } from '../../base/files.ts';
import { shimFolder } from '../environment/git-config.ts';
import { Scratch } from '../merge/scratch.ts';
import type { Repository } from '../repository.ts';

// Nothing says who changed a file. These two signs tell a worktree's change to git's shared files from the user's own.

/** File times come from a coarser clock than ours. */
const CLOCK_SLACK_MS = 20;

/** Whether bin/git-shim has been asked about a subject since a time. */
export async function wasAsked({ project }: Repository, subject: string, sinceMs: number): Promise<boolean> {
  const note = await statIfPresent(join(shimFolder(project), `asked-${subject}`));
  return note !== undefined && note.mtimeMs >= sinceMs - CLOCK_SLACK_MS;
}

/** Whether a text names a worktree of ours, and so would fail once that has gone. */
export async function namesWorktree({ project, ledger }: Repository, text: string): Promise<boolean> {
  const worktrees = [...ledger.worktrees, ...ledger.journal.map(({ worktree }) => worktree)];
  const paths = [...worktrees.map(({ path }) => path), (await Scratch.open(project)).lastPath];
  return paths.some((path) => path && text.includes(path));
}
