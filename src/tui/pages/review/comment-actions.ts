import { plural } from '../../../base/text.ts';
import { fullName } from '../../../protocol/hosts/names.ts';
import type { Comment } from '../../../protocol/review/methods.ts';
import type { SessionInfo } from '../../../protocol/sessions/model.ts';
import { commentOn } from './anchors.ts';
import { agentFor } from './comments.ts';
import type { Review } from './review.ts';

function goTo(review: Review, comment?: Comment): void {
  review.arrange();
  const index = review.rows.findIndex((row) => row.kind === 'comment' && row.comment === comment);
  if (index !== -1) review.view.moveTo(index);
}

/** It works on any row, or what the user typed next would be taken for commands. */
export function startComment(review: Review): Comment {
  const { row, rows, selection, selectedFrom } = review;
  const isOld = row?.kind === 'comment' && selectedFrom === undefined;
  const comment = isOld ? row.comment : commentOn(rows.slice(selection[0], selection[1] + 1));
  review.comments.write(comment, comment.text);
  goTo(review, comment);
  return comment;
}

export function endComment(review: Review, comment: Comment): void {
  if (comment.text.trim() === '') remove(review, comment);
}

function remove(review: Review, comment: Comment): void {
  review.view.step(-1);
  review.comments.remove([comment]);
  review.arrange();
}

export function deleteComment(review: Review): void {
  const { row, store } = review;
  if (row?.kind === 'comment') remove(review, row.comment);
  store.say(
    row?.kind === 'comment' ? 'Deleted. u brings it back.' : 'Put the cursor on a comment first: > finds the next.',
  );
}

export function restoreComments(review: Review): void {
  const restored = review.comments.restore();
  goTo(review, restored[0]);
  review.store.say(`Brought back ${restored.length > 0 ? plural(restored.length, 'comment') : 'nothing'}.`);
}

/** The agent that the comments can be sent to. If there is none, or nothing to send, it tells the user. */
export function recipientOf({ store, session, comments, isSending }: Review): SessionInfo | undefined {
  const agent = session && agentFor(session, store.state.sessions);
  if (isSending) store.say('The comments are on their way.');
  else if (comments.written.length === 0) store.say('There are no comments to send. c writes one.');
  else if (!session) store.say(`Its session is gone. ${store.keyHint('undo')} brings it back, with these comments.`);
  else if (!agent)
    store.say(`${fullName(session)} has no agent to send them to. Start one: spinney new --in ${fullName(session)}`);
  else return agent;
  return undefined;
}

export async function sendComments(review: Review, agent: SessionInfo): Promise<void> {
  const { store, comments } = review;
  const what = `${plural(comments.written.length, 'comment')} to ${fullName(agent)}`;
  review.isSending = true;
  try {
    await store.during(`Sending ${what}…`, comments.sendTo(agent));
    review.arrange();
    store.say(`Sent ${what}.`);
  } catch (error) {
    review.complain(error, 'Nothing was sent, and the comments are kept.');
  } finally {
    review.isSending = false;
  }
}
