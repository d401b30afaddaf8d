import { type Sandbox, SPINNEY } from '../../test/support/sandbox.ts';
import { inArena } from '../multiplexers/arena.ts';
import { spinney } from '../multiplexers/spinney.ts';
import { inTurns, millisecondsFor, type Part, runNode } from '../part.ts';
import { atMost, beside, type Row } from '../report.ts';
import { doSomeWork } from '../workloads.ts';

const PANES = Array.from({ length: 10 }, (_, index) => ({ name: `idle-${index}`, command: ['cat'] }));
const PAIRS_PER_ROUND = 11;

/** `word` is what every session's line must say. */
async function timeLs(label: string, box: Sandbox, word: string, pairs: number): Promise<Row> {
  const ls = (): void => {
    const listing = runNode(box, SPINNEY, 'ls');
    if (listing.split(word).length - 1 !== PANES.length) throw new Error(`Not all are ${word}:\n${listing}`);
  };
  const [ours, figures] = await inTurns(pairs, [ls, () => runNode(box, '-e', '0')], millisecondsFor);
  return beside(label, ours, { name: 'node -e 0', figures }, atMost(4));
}

export const ls: Part = {
  name: 'ls',
  title: '"spinney ls" with ten sessions on a small repository, and no UI open',
  run: ({ rounds }) =>
    inArena(spinney, PANES, async ({ box }) => {
      const clean = await timeLs('All clean (ms)', box, 'clean', rounds * PAIRS_PER_ROUND);
      doSomeWork(box, PANES);
      return [clean, await timeLs('All dirty, half with a commit (ms)', box, 'dirty', rounds * PAIRS_PER_ROUND)];
    }),
};
