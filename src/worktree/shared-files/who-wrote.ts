import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { statIfPresent } from '../../base/files.ts';
import { shimFolder } from '../environment/git-config.ts';
import { ScratchWorktree } from '../merge/scratch-worktree.ts';
import type { Repository } from '../repository.ts';
import { isDependency } from '../setup/outputs.ts';

// Nothing says who changed a file. These signs tell a worktree's change to git's shared files from the user's own.

/** File times come from a coarser clock than ours. */
export const CLOCK_SLACK_MS = 20;
/** What comes before a program's path in a script. */
const BEFORE_A_PROGRAM = /(^|[;&|(]|\b(exec|source|(ba|z)?sh|node|ruby|python[\d.]*)\s)\s*["']?$/;

function note({ project }: Repository): string {
  return join(shimFolder(project), 'asked-for-hooks');
}

/** Whether bin/git-shim has been asked where the hooks are since a time. */
export async function wasAskedForHooks(repository: Repository, sinceMs: number): Promise<boolean> {
  const stats = await statIfPresent(note(repository));
  return stats !== undefined && stats.mtimeMs >= sinceMs - CLOCK_SLACK_MS;
}

/** Once the asker has done its writing, so that the user's next change is not taken for its. */
export function forgetHooksRequest(repository: Repository): Promise<void> {
  return rm(note(repository), { force: true });
}

/** Whether a text names a worktree of ours, or even runs a program from one, and so would fail once that has gone. */
export async function useOfWorktree(
  { project, store }: Repository,
  text: string,
): Promise<'runs' | 'names' | undefined> {
  const worktrees = [...store.worktrees, ...store.journal.map(({ worktree }) => worktree)];
  const paths = [
    ...worktrees.map(({ path }) => path),
    ...(await ScratchWorktree.all(project)).map(({ lastPath }) => lastPath ?? ''),
  ];
  const mentions = paths
    .filter((path) => path !== '' && text.includes(path))
    .flatMap((path) => text.split('\n').map((line) => line.split(path)))
    .filter((parts) => parts.length > 1);
  const runs = ([before = '', after = '']: string[]): boolean =>
    BEFORE_A_PROGRAM.test(before) || isDependency(after.replace(/\s.*/, ''));
  return mentions.some(runs) ? 'runs' : mentions.length > 0 ? 'names' : undefined;
}
