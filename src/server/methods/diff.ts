import { readDiff, readPatch } from '../../worktree/review/diff.ts';
import type { Handler } from '../request.ts';

export const diff: Handler<'diff'> = async ({ workspace, repository }, { session: nameOrId, ...options }) => {
  const session = workspace.sessions.require(nameOrId);
  const worktree = session.requireWorktree('review');
  return { name: session.record.name, ...(await readDiff(repository, worktree, options)) };
};

export const patch: Handler<'patch'> = async ({ workspace, repository }, { session: nameOrId, ...options }) => {
  const worktree = workspace.sessions.require(nameOrId).requireWorktree('review');
  const { bytes, leftOut } = await readPatch(repository, worktree, options);
  return { base64: bytes.toString('base64'), leftOut };
};
