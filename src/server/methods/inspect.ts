import { workAtStake } from '../../worktree/remove.ts';
import type { Handler } from '../request.ts';

export const inspect: Handler<'inspect'> = async ({ workspace, repository }, params) => {
  const session = workspace.sessions.require(params.session);
  const { worktree } = session;
  const work = worktree ? await workAtStake(repository, worktree) : null;
  return { name: session.record.name, work, isLast: workspace.sessions.isLastInWorktree(session) };
};
