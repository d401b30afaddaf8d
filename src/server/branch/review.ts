import { readDiff, readPatch } from '../../worktree/review/diff.ts';
import { prompt } from '../agents/prompt.ts';
import { spanFor } from '../checkpoints/look-up.ts';
import { feedbackFor, keysIn } from '../following/feedback.ts';
import type { Handler, Uses } from '../services.ts';

export const diff: Handler<'diff'> = async (services, { repository }, { session: nameOrId, ...options }) => {
  const session = services.sessions.require(nameOrId);
  const span = await spanFor(services, repository, session, options);
  const changes = await readDiff(repository, session.requireWorktree('review'), { ...options, span });
  return { name: session.record.name, ...changes };
};

export const patch: Handler<'patch'> = async (services, { repository }, { session: nameOrId, ...options }) => {
  const session = services.sessions.require(nameOrId);
  const span = await spanFor(services, repository, session, options);
  const { bytes, leftOut } = await readPatch(repository, session.requireWorktree('review'), { ...options, span });
  return { base64: bytes.toString('base64'), leftOut };
};

export const sendReview: Handler<'sendReview'> = async (services, request, params) => {
  const { sessions, checkpointer, log } = services;
  const session = sessions.require(params.session);
  const worktree = session.requireWorktree('review');
  const quoted = params.threads?.length ? await feedbackFor(services, request, session, params.threads) : undefined;
  // The comments matter more than the mark.
  const taken = await checkpointer.take(worktree, 'change').catch((error: unknown) => log.error('review', error));
  await prompt(services, request, params);
  if (quoted) await services.following.markSeen(quoted.known, keysIn(quoted), { areSent: true });
  if (!taken) return;
  const reviewed = { checkpoint: taken.checkpoint.id, time: new Date().toISOString() };
  await (await checkpointer.timelineOf(worktree)).update((list) => Object.assign(list, { reviewed }));
};

/** A session may be cleaned up while its review is open, and an undo brings it back with what was noted since. */
function reviewedWorktree({ sessions }: Uses<'sessions'>, session: string): string {
  const closed = sessions.find(session) ? undefined : sessions.findClosed(session);
  return closed?.worktreeId ?? sessions.require(session).requireWorktree('review').id;
}

export const comments: Handler<'comments'> = async (services, _, { session, save = [], drop = [] }) => {
  const worktreeId = reviewedWorktree(services, session);
  const book = await services.openComments();
  if (save.length + drop.length > 0) await book.change(worktreeId, save, drop);
  return { comments: book.on(worktreeId) };
};

export const viewed: Handler<'viewed'> = async (services, _, { session, mark }) => {
  const worktreeId = reviewedWorktree(services, session);
  const book = await services.openComments();
  if (mark) await book.mark(worktreeId, mark, mark.isViewed);
  return { viewed: book.viewedIn(worktreeId) };
};
