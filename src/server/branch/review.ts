import { readDiff, readPatch } from '../../worktree/review/diff.ts';
import type { Handler } from '../services.ts';

export const diff: Handler<'diff'> = async ({ sessions }, { repository }, { session: nameOrId, ...options }) => {
  const session = sessions.require(nameOrId);
  return { name: session.record.name, ...(await readDiff(repository, session.requireWorktree('review'), options)) };
};

export const patch: Handler<'patch'> = async ({ sessions }, { repository }, { session, ...options }) => {
  const { bytes, leftOut } = await readPatch(repository, sessions.require(session).requireWorktree('review'), options);
  return { base64: bytes.toString('base64'), leftOut };
};

export const comments: Handler<'comments'> = async (services, _, { session, save = [], drop = [] }) => {
  const { sessions } = services;
  // A session may be cleaned up while a comment on it is being typed, and an undo brings both back.
  const closed = sessions.find(session) ? undefined : sessions.findClosed(session);
  const worktreeId = closed?.worktreeId ?? sessions.require(session).requireWorktree('review').id;
  const book = await services.openComments();
  if (save.length + drop.length > 0) await book.change(worktreeId, save, drop);
  return { comments: book.on(worktreeId) };
};
