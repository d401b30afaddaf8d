import { compact } from 'es-toolkit';
import { listed, plural } from '../../../../base/text.ts';
import type { ShownThread } from '../../../../protocol/forge.ts';
import { fullName } from '../../../../protocol/host-names.ts';
import type { Comment } from '../../../../protocol/methods/review.ts';
import type { SessionInfo } from '../../../../protocol/sessions.ts';
import { agentFor, commentOn } from '../comments.ts';
import type { Review } from '../review.ts';

function goToComment(review: Review, comment?: Comment): void {
  review.arrange();
  const index = review.rows.findIndex((row) => row.kind === 'comment' && row.comment === comment);
  if (index !== -1) review.view.moveTo(index);
}

/** It works on any row, or what the user typed next would be taken for commands. */
export function startComment(review: Review): Comment {
  const { row, selectedFrom } = review;
  const isOld = row?.kind === 'comment' && selectedFrom === undefined;
  const line = row?.kind === 'thread' && selectedFrom === undefined && row.line;
  const comment = isOld ? row.comment : commentOn(line ? [line] : review.selectedRows);
  review.comments.write(comment, comment.text);
  goToComment(review, comment);
  return comment;
}

export function removeComment(review: Review, comment: Comment): void {
  review.view.step(-1);
  review.comments.remove([comment]);
  if (comment.text.trim() !== '') review.canUndo(() => restoreComments(review, [comment]));
  review.arrange();
}

export function deleteComment(review: Review): void {
  const { row, store } = review;
  const isComment = row?.kind === 'comment';
  if (isComment) removeComment(review, row.comment);
  store.say(isComment ? 'Deleted. u brings it back.' : 'Put the cursor on a comment first: > finds the next.');
}

function restoreComments(review: Review, comments: Comment[]): void {
  for (const comment of comments) review.comments.write(comment, comment.text);
  goToComment(review, comments[0]);
  review.store.say(`Brought back ${plural(comments.length, 'comment')}.`);
}

/** What goes with the user's comments, and to whom. The threads stay as they were when they were shown. */
export interface Sending {
  agent: SessionInfo;
  threads: ShownThread[];
}

/** With nothing else to send, the thread under the cursor is what the user means. */
function threadsToSend({ threads: { chosen }, comments, row }: Review): ShownThread[] {
  const isOnOne = row?.kind === 'thread' && !row.thread.isResolved;
  return chosen.length + comments.written.length === 0 && isOnOne ? [row.thread] : chosen;
}

/** As in "2 comments and 1 thread to login". */
export function describeSending({ comments: { written } }: Review, { agent, threads }: Sending): string {
  const counts = [
    written.length && plural(written.length, 'comment'),
    threads.length && plural(threads.length, 'thread'),
  ];
  return `${listed(compact(counts))} to ${fullName(agent)}`;
}

/** If there is no agent, or nothing to send, it tells the user. */
export function planSending(review: Review): Sending | undefined {
  const { store, session, comments, isSending } = review;
  const threads = threadsToSend(review);
  const orThreads = review.threads.unresolved.length > 0 ? ', and * chooses a thread' : '';
  const agent = session && agentFor(session, store.state.sessions);
  if (isSending) store.say('The comments are on their way.');
  else if (comments.written.length + threads.length === 0)
    store.say(`There are no comments to send. c writes one${orThreads}.`);
  else if (!session) store.say(`Its session is gone. ${store.keyHint('undo')} brings it back, with these comments.`);
  else if (!agent)
    store.say(`${fullName(session)} has no agent to send them to. Start one: spinney new --in ${fullName(session)}`);
  else return { agent, threads };
  return undefined;
}

export async function sendComments(review: Review, sending: Sending): Promise<void> {
  const { store, comments } = review;
  const what = describeSending(review, sending);
  review.isSending = true;
  try {
    const sent = await store.during(`Sending ${what}…`, comments.sendTo(sending.agent, sending.threads));
    review.threads.choose(sending.threads, false);
    if (sent.length > 0) review.canUndo(() => restoreComments(review, sent));
    review.arrange();
    // That range now starts from this moment.
    if (review.range.sinceReview) void review.reload();
    store.say(`Sent ${what}. The next review opens on what it then changes.`);
  } catch (error) {
    store.complain(error, 'Nothing was sent, and the comments are kept.');
  } finally {
    review.isSending = false;
  }
  if (sending.threads.length > 0) await review.loadThreads();
}
