import { setImmediate as nextTurn } from 'node:timers/promises';
import { Queue } from '../../base/queue.ts';
import type { Git } from '../../git/git.ts';
import { type MergedTree, mergeTrees, mergeTreesAtOnce } from '../../git/trees.ts';

interface Batch {
  pairs: [ours: string, theirs: string][];
  results: Promise<MergedTree[] | undefined>;
}

/**
 * Runs one git at a time, and gives it all the merges that are waiting. One edit can call for a merge with every other
 * session, and starting git costs more than a merge does.
 */
export class BatchMerger {
  private readonly queue = new Queue();
  private open?: Batch;

  constructor(private readonly git: Git) {}

  async merge(ours: string, theirs: string): Promise<MergedTree> {
    this.open ??= this.start();
    const { pairs, results } = this.open;
    const index = pairs.push([ours, theirs]) - 1;
    // Alone, a merge works with git 2.38 too, and its failure is blamed on no other.
    return (await results)?.[index] ?? this.queue.run(() => mergeTrees(this.git, ours, theirs));
  }

  private start(): Batch {
    const pairs: Batch['pairs'] = [];
    const results = this.queue.run(async () => {
      await nextTurn();
      this.open = undefined;
      return pairs.length > 1 ? mergeTreesAtOnce(this.git, pairs) : undefined;
    });
    return { pairs, results };
  }
}
