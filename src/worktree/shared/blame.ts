import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { statIfPresent } from '../../base/files.ts';
import { shimFolder } from '../environment/git-config.ts';
import { Scratch } from '../merge/scratch.ts';
import type { Repository } from '../repository.ts';

// Nothing says who changed a file. These two signs tell a worktree's change to git's shared files from the user's own.

/** File times come from a coarser clock than ours. */
const CLOCK_SLACK_MS = 20;

function noteAbout({ project }: Repository, subject: string): string {
  return join(shimFolder(project), `asked-${subject}`);
}

/** Whether bin/git-shim has been asked about a subject since a time. */
export async function wasAsked(repository: Repository, subject: string, sinceMs: number): Promise<boolean> {
  const note = await statIfPresent(noteAbout(repository, subject));
  return note !== undefined && note.mtimeMs >= sinceMs - CLOCK_SLACK_MS;
}

/** Once the asker has done its writing, so that the user's next change is not taken for its. */
export function forgetAsking(repository: Repository, subject: string): Promise<void> {
  return rm(noteAbout(repository, subject), { force: true });
}

/** Whether a text names a worktree of ours, and so would fail once that has gone. */
export async function namesWorktree({ project, ledger }: Repository, text: string): Promise<boolean> {
  const worktrees = [...ledger.worktrees, ...ledger.journal.map(({ worktree }) => worktree)];
  const paths = [...worktrees.map(({ path }) => path), (await Scratch.open(project)).lastPath];
  return paths.some((path) => path && text.includes(path));
}
