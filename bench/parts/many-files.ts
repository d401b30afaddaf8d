import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { placeOf, type Sandbox } from '../../test/support/sandbox.ts';
import { inSandbox, inTurns, millisecondsFor, type Part } from '../part.ts';
import { atMost, beside, type Row } from '../report.ts';
import { addManyFiles, MANY } from '../workloads.ts';

const LOOKS_PER_ROUND = 3;

function runQuietly(box: Sandbox, program: string, ...args: string[]): void {
  execFileSync(placeOf(program) ?? program, args, { env: box.env, maxBuffer: 1 << 28 });
}

async function timeDiff(box: Sandbox, rounds: number): Promise<Row> {
  const contenders = [
    () => box.run('diff', 'many', '--stat'),
    () => runQuietly(box, 'git', '-C', box.in('many'), 'status', '-uall'),
  ];
  const [ours, figures] = await inTurns(rounds * LOOKS_PER_ROUND, contenders, millisecondsFor);
  return beside('diff --stat (ms)', ours, { name: 'git status -uall', figures }, atMost(5));
}

async function timeFork(box: Sandbox, rounds: number): Promise<Row> {
  const contenders = [
    (name: string) => box.run('fork', 'many', name).then(() => box.in(name)),
    (name: string) => {
      runQuietly(box, 'cp', '-a', box.in('many'), join(box.folder, name));
      return join(box.folder, name);
    },
  ];
  const [ours, figures] = await inTurns(rounds, contenders, async (copy, round) => {
    // Or one contender would pay for writing out the other's files.
    execFileSync('sync');
    let folder = '';
    const elapsed = await millisecondsFor(async () => {
      folder = await copy(`copy-${round}`);
    });
    if (!box.has(join(folder, `folder-${MANY.folders - 1}/0.ts`))) throw new Error('Not all of the files were copied.');
    return elapsed;
  });
  return beside('fork (ms)', ours, { name: 'cp -a', figures }, atMost(2));
}

async function timeSweep(box: Sandbox, rounds: number): Promise<Row> {
  for (const { name, isolated } of await box.sessions()) if (isolated) await box.run('stop', name);
  const contenders = [() => box.run('sweep', '--dry-run'), () => runQuietly(box, 'du', '-s', box.in(''))];
  const [ours, figures] = await inTurns(rounds, contenders, millisecondsFor);
  return beside('sweep --dry-run of it and its forks (ms)', ours, { name: 'du -s', figures }, atMost(2));
}

export const manyFiles: Part = {
  name: 'many-files',
  title: 'a session with 50,000 untracked files in 5,000 folders',
  needs: ['cp', 'du'],
  run: ({ rounds }) =>
    inSandbox(async (box) => {
      await box.idle('keeps-the-server-up', '--no-worktree');
      await box.idle('many');
      addManyFiles(box, 'many');
      return [await timeDiff(box, rounds), await timeFork(box, rounds), await timeSweep(box, rounds)];
    }),
};
