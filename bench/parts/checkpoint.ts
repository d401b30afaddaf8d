import { execFileSync } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { connectIfRunning } from '../../src/client/project-server.ts';
import type { Results } from '../../src/protocol/api.ts';
import { placeOf } from '../../test/support/sandbox.ts';
import { inSandbox, inTurns, millisecondsFor, type Part } from '../part.ts';
import { atMost, beside, type Goal, type Row } from '../report.ts';
import { makeLarge } from '../workloads.ts';

const FILES = 100_000;
const CHANGED = [0, 1, 2].map((file) => `folder-${file}/file-${file}.txt`);
const CHECKPOINTS_PER_ROUND = 5;

function requireSaved({ isNew, files }: Results['checkpoint']): void {
  if (!isNew || files !== CHANGED.length)
    throw new Error(`The checkpoint is not a new one of ${CHANGED.length} files.`);
}

export const checkpoint: Part = {
  name: 'checkpoint',
  title: 'a checkpoint of a three-file change in 100,000 files',
  run: ({ rounds }) =>
    inSandbox(async (box) => {
      makeLarge(box, FILES);
      await box.idle('large');
      const git = (...args: string[]) => execFileSync(placeOf('git'), args, { cwd: box.in('large'), env: box.env });
      const client = await connectIfRunning(`${box.repo}/.git/spinney`, box.env);
      try {
        await client.call('checkpoint', { session: 'large' });
        // Git rereads the files that are as new as the index, until something writes that again.
        git('status');
        execFileSync('sync');
        const call = async () => requireSaved(await client.call('checkpoint', { session: 'large' }));
        const command = async () => requireSaved(await box.json('checkpoint', 'large'));
        const time = async (label: string, ours: () => Promise<void>, stages: boolean, goal?: Goal): Promise<Row> => {
          const contenders = [ours, () => git('status')];
          const [own, figures] = await inTurns(rounds * CHECKPOINTS_PER_ROUND, contenders, (job, round) => {
            for (const path of CHANGED) appendFileSync(box.in('large', path), `Round ${round}\n`);
            if (stages) git('add', ...CHANGED);
            return millisecondsFor(job);
          });
          return beside(label, own, { name: 'git status', figures }, goal);
        };
        return [
          await time("The server's work (ms)", call, false, atMost(2)),
          await time('All of "spinney checkpoint" (ms)', command, false),
          await time("The server's work, after git add (ms)", call, true),
        ];
      } finally {
        client.close();
      }
    }),
};
