import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { inSandbox, inTurns, millisecondsFor, type Part } from '../part.ts';
import { atMost, beside } from '../report.ts';
import { makeLarge } from '../workloads.ts';

const FILES = 100_000;
const POLL_MS = 100;

export const newLarge: Part = {
  name: 'new-large',
  title: '"spinney new" on 100,000 files, after the target has moved on from the spare',
  run: ({ rounds }) =>
    inSandbox(async (box) => {
      makeLarge(box, FILES);
      await box.idle('first');
      const contenders = [
        (name: string) => box.run('new', `ours-${name}`, '--', 'cat'),
        (name: string) => box.git('worktree', 'add', '--quiet', '-b', name, join(box.folder, name)),
      ];
      const [ours, figures] = await inTurns(rounds, contenders, async (create, round) => {
        // Before git's turn too, which must not share the machine with the making of a spare.
        while (!box.has('.git/spinney/spare/ready')) await delay(POLL_MS);
        box.write('app.txt', `Round ${round}\n`);
        box.commit('Move on');
        execFileSync('sync');
        return millisecondsFor(() => create(`pair-${round}`));
      });
      return [beside('Time to return (ms)', ours, { name: 'git worktree add', figures }, atMost(0.3))];
    }),
};
