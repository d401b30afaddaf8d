import { abridged } from '../../base/text.ts';
import { adoptEarlierLandings } from '../../worktree/merge/adopt.ts';
import type { WithStage } from '../../worktree/merge/commit-hooks.ts';
import { commitThrough } from '../../worktree/merge/commit-through.ts';
import type { CommitOrder } from '../../worktree/merge/commit-work.ts';
import type { Worktree } from '../../worktree/records.ts';
import type { Request } from '../request.ts';
import { ProvingGround } from './proving-ground.ts';

/**
 * Commits the uncommitted work of a session whose agent may be writing. Hooks run in a scratch worktree, since one
 * like lint-staged puts all files back as it found them when it fails. Returns whether there was any.
 */
export async function commitWork(
  request: Request,
  worktree: Worktree,
  order: Pick<CommitOrder, 'message' | 'withLarge'>,
): Promise<boolean> {
  const { workspace, repository } = request;
  const { merges } = workspace;
  const withStage: WithStage = async (draft, use) => {
    merges.requireOpenTo(request);
    const signal = AbortSignal.any([merges.closing, repository.signal ?? merges.closing]);
    const turn = { request, settings: await request.settings(), signal, begin: () => {}, print: () => {} };
    return new ProvingGround(turn, worktree).withStage(draft, use);
  };
  await adoptEarlierLandings(repository, worktree);
  const { head, tip, leftOut } = await commitThrough(repository, worktree, { ...order, withStage });
  if (leftOut.length > 0)
    request.notify({
      level: 'warning',
      text: `Review leaves out ${abridged(
        leftOut.map(({ path }) => path),
        4,
      ).join(', ')}, so that was not committed.`,
    });
  return tip !== head;
}
