import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { inSandbox, inTurns, millisecondsFor, type Part } from '../part.ts';
import { atMost, beside } from '../report.ts';
import { makeLarge } from '../workloads.ts';

const PAIRS_PER_ROUND = 4;

export const newWorktree: Part = {
  name: 'new',
  title: '"spinney new --no-setup" on 10,000 files',
  run: ({ rounds }) =>
    inSandbox(async (box) => {
      makeLarge(box);
      // The next part has the spare.
      box.settings({ spare: false });
      await box.idle('keeps-the-server-up', '--no-worktree');
      const contenders = [
        (name: string) => box.idle(`ours-${name}`, '--no-setup'),
        (name: string) => box.git('worktree', 'add', '--quiet', '-b', name, join(box.folder, name)),
      ];
      const [ours, figures] = await inTurns(rounds * PAIRS_PER_ROUND, contenders, (create, pair) => {
        // Or one contender would pay for writing out the other's files.
        execFileSync('sync');
        return millisecondsFor(() => create(`pair-${pair}`));
      });
      return [beside('Time to return (ms)', ours, { name: 'git worktree add', figures }, atMost(1.5))];
    }),
};
