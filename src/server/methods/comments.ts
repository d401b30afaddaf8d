import { CommentBook } from '../../worktree/review/comment-book.ts';
import type { Handler } from '../request.ts';
import type { Workspace } from '../workspace.ts';

/** Opened on first use, so that a file from a newer release stands in the way of comments alone. */
const books = new WeakMap<Workspace, Promise<CommentBook>>();

export const comments: Handler<'comments'> = async ({ workspace }, { session: nameOrId, save = [], drop = [] }) => {
  const { project, ledger, sessions } = workspace;
  // A session may be cleaned up while a comment on it is being typed, and an undo brings both back.
  const closed = sessions.find(nameOrId) ? undefined : sessions.findClosed(nameOrId);
  const worktreeId = closed?.worktreeId ?? workspace.sessions.require(nameOrId).requireWorktree('review').id;
  const opening = books.get(workspace) ?? CommentBook.open(project, ledger);
  books.set(workspace, opening);
  const book = await opening.catch((error: unknown) => {
    books.delete(workspace);
    throw error;
  });
  if (save.length + drop.length > 0) await book.change(worktreeId, save, drop);
  return { comments: book.on(worktreeId) };
};
