import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { Sandbox } from '../test/support/sandbox.ts';

const FOLDERS = 200;
const FILES_EACH = 50;

async function millisecondsFor(job: () => unknown): Promise<number> {
  // Or one contender would pay for writing out the other's files.
  execFileSync('sync');
  const start = performance.now();
  await job();
  return performance.now() - start;
}

/** Times `spinney new --no-setup` and a bare `git worktree add` in turns, on a repository of 10,000 files. */
export async function timeCreations(pairs: number): Promise<{ ours: number; theirs: number }[]> {
  const sandbox = new Sandbox();
  try {
    for (let file = 0; file < FOLDERS * FILES_EACH; file++) {
      sandbox.write(`folder-${file % FOLDERS}/file-${file}.txt`, `Line of file ${file}\n`.repeat(20));
    }
    sandbox.git('config', 'gc.auto', '0');
    sandbox.commit('Many files');
    sandbox.git('gc', '--quiet');
    await sandbox.idle('keeps-the-server-up', '--no-worktree');
    const times = [];
    for (let pair = 0; pair < pairs; pair++) {
      const add = ['worktree', 'add', '--quiet', '-b', `bare-${pair}`, join(sandbox.folder, `bare-${pair}`)];
      const theirs = await millisecondsFor(() => sandbox.git(...add));
      times.push({ theirs, ours: await millisecondsFor(() => sandbox.idle(`ours-${pair}`, '--no-setup')) });
    }
    return times;
  } finally {
    await sandbox.dispose();
  }
}
