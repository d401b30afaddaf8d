import { mkdir, rename, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { makeStateFolder } from '../../base/project.ts';
import { NO_SIDE_EFFECTS } from '../../git/index-file.ts';
import type { Repository, RunProgram } from '../repository.ts';
import { checkoutConditions } from './conditions.ts';
import { readySpare, type SpareRecord, unreadySpare } from './store.ts';

const GIT = ['git', ...NO_SIDE_EFFECTS, '-c', 'core.fsmonitor=false', '-c', 'submodule.recurse=false'];
const UNFILTERED = ':(attr:!filter)';

// The file and the command arrive as arguments, never as shell text.
const writingTo = (file: string, command: string[]): string[] => ['/bin/sh', '-c', 'exec "$@" >"$0"', file, ...command];
const reading = (file: string, command: string[]): string[] => ['/bin/sh', '-c', 'exec "$@" <"$0"', file, ...command];

/** Whether a spare could be moved into that folder, which need not exist yet. */
export async function canReach({ project }: Repository, worktreeDir: string): Promise<boolean> {
  const diskOf = (path: string): Promise<number> =>
    stat(path).then(
      ({ dev }) => dev,
      () => diskOf(dirname(path)),
    );
  return (await diskOf(worktreeDir)) === (await diskOf(project.stateDir));
}

/**
 * Checks a commit out as the ready spare, unless no spare would do. It runs no hook and no filter, and fetches
 * nothing. So the files that have a filter, such as git-crypt's and Git LFS's, are left for the claim to write.
 */
export async function makeSpare(repository: Repository, commit: string, run: RunProgram): Promise<void> {
  const { project, git } = repository;
  const conditions = await checkoutConditions(repository, git);
  if (!conditions) return;
  const spare = unreadySpare(project);
  await makeStateFolder(project, spare.path);
  await mkdir(spare.files);
  const place = { GIT_DIR: project.commonDir, GIT_WORK_TREE: spare.files, GIT_INDEX_FILE: spare.index };
  const step = async (command: string[]): Promise<void> => {
    const { exitCode, output } = await run(command, spare.files, { ...place, GIT_ALLOW_PROTOCOL: 'none' });
    if (exitCode !== 0) throw new Error(`git exited with ${exitCode}: ${output.slice(-3).join(' ')}`);
  };

  const list = join(spare.path, 'unfiltered');
  const record: SpareRecord = { version: 1, commit, conditions, fromMs: Date.now() };
  await step([...GIT, 'read-tree', commit]);
  await step(writingTo(list, [...GIT, '--no-literal-pathspecs', 'ls-files', '-z', '--', UNFILTERED]));
  await step(reading(list, [...GIT, 'checkout-index', '--index', '-z', '--stdin']));
  await writeFile(spare.record, JSON.stringify(record));

  // Until the index is written again, every git command rereads the files of the second in which it was written.
  await delay(1020 - (Date.now() % 1000));
  await step([...GIT, 'update-index', '--force-write-index']);
  if ((await checkoutConditions(repository, git)) === conditions) await rename(spare.path, readySpare(project).path);
}
