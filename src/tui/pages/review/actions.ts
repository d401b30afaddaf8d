import { plural } from '../../../base/text.ts';
import { fullName } from '../../../protocol/host-names.ts';
import type { Comment } from '../../../protocol/methods/review.ts';
import { DEFAULT_CONTEXT, MAX_CONTEXT } from '../../../protocol/review.ts';
import type { SessionInfo } from '../../../protocol/sessions.ts';
import { type Bindings, bind, type KeyTable, PAGE_KEYS, type Step } from '../../widgets/keys.tsx';
import type { Focus } from './body.tsx';
import { agentFor, commentOn } from './comments.ts';
import { capacityOf } from './diff/row-lines.ts';
import { type Row, textOf } from './diff/rows.ts';
import type { Review } from './review.ts';

export const REVIEW_KEYS = {
  file: { keys: [']'], back: ['['], description: 'next, previous file', hint: 'file' },
  hunk: { keys: ['}'], back: ['{'], description: 'next, previous hunk', hint: 'hunk' },
  nextComment: { keys: ['>'], back: ['<'], description: 'next, previous comment' },
  pan: { keys: ['l', 'Right'], back: ['h', 'Left'], description: 'right, left along a line that is too long to show' },
  lists: {
    keys: ['Tab'],
    back: ['Shift+Tab'],
    description: 'to the files, the commits, and back to the diff',
    label: 'Tab',
    hint: 'lists',
  },
  search: { keys: ['/'], description: 'search (case-sensitive if you type a capital)', hint: 'search' },
  match: { keys: ['n'], back: ['N'], description: 'next, previous match', hint: 'match' },
  fold: { keys: ['z'], description: 'fold or unfold this file', hint: 'fold' },
  context: { keys: ['+', '='], back: ['-'], description: 'more, less context', hint: 'context' },
  comment: { keys: ['c'], description: 'comment on this line or file, or edit this comment', hint: 'comment' },
  enter: { keys: ['Enter'], description: 'the same; in a list, go to the diff', hint: 'to the diff' },
  select: { keys: ['v'], description: 'select lines to comment on', hint: 'select' },
  delete: { keys: ['d'], description: 'delete this comment', hint: 'delete' },
  restore: { keys: ['u'], description: 'bring back the comments last deleted or sent' },
  send: { keys: ['s'], description: 'send the comments to the agent, as one prompt', hint: 'send' },
  edit: { keys: ['e'], description: 'open this line in your editor', hint: 'editor' },
  reload: { keys: ['r'], description: 'read the changes again', hint: 'reload' },
  merge: { keys: ['m'], description: 'merge', hint: 'merge' },
  discard: { keys: ['x'], description: 'discard', hint: 'discard' },
  back: { keys: ['Esc'], description: 'leave the selection, the list, the search, then the review', hint: 'cancel' },
  close: { keys: ['q', 'Ctrl+c'], description: 'leave the review', hint: 'close' },
  help: { keys: ['?'], description: 'show these keys', hint: 'keys' },
} satisfies KeyTable;

const CONTEXTS = [0, DEFAULT_CONTEXT, 10, 30, MAX_CONTEXT];

/** The keys of every page. In a list, `j` and `k` go by file or by commit. */
export function movesIn(review: Review, focus: Focus): Bindings {
  const { view, rows } = review;
  const line = (step: Step): void => view.step(step);
  return bind(PAGE_KEYS, {
    move: focus === 'diff' ? line : (step) => (focus === 'files' ? stepFile : stepCommit)(review, step),
    line,
    screen: (step) => view.scroll(step),
    half: (step) => view.scroll(step / 2),
    end: (step) => view.moveTo(step * rows.length),
  });
}

/** Those of its own keys that act on the review alone. The page binds the rest. */
export function actionsOn(review: Review): Bindings {
  return bind(REVIEW_KEYS, {
    file: (step) => jump(review, 'file', step),
    hunk: (step) => jump(review, 'hunk', step),
    nextComment: (step) => jump(review, 'comment', step),
    pan: (step) => pan(review, step),
    match: (step) => toMatch(review, review.view.cursor + step, step),
    fold: () => toggleFold(review),
    context: (step) => changeContext(review, step),
    delete: () => deleteComment(review),
    restore: () => restoreComments(review),
    reload: () => review.reload(),
  });
}

/** To the next or the last row of a kind. A file or a hunk comes to the top of the screen. */
function jump(review: Review, kind: Row['kind'], step: Step): void {
  const { rows, view } = review;
  const isWanted = (row: Row, index: number): boolean => row.kind === kind && (index - view.cursor) * step > 0;
  const index = step === 1 ? rows.findIndex(isWanted) : rows.findLastIndex(isWanted);
  if (index === -1) return;
  if (kind === 'comment') view.moveTo(index, Math.floor(review.size.rows / 3));
  else view.moveTo(index, rows[index - 1]?.kind === 'file' && kind === 'hunk' ? 1 : 0);
}

function toFileHeader({ rows, row, view }: Review): void {
  const header = rows.findIndex(({ kind, file }) => kind === 'file' && file === row?.file);
  if (header !== -1) view.moveTo(header);
}

function stepFile(review: Review, step: Step): void {
  toFileHeader(review);
  jump(review, 'file', step);
}

/** Shows one commit, what is uncommitted, or all of the work, from its start. */
async function stepCommit(review: Review, step: Step): Promise<void> {
  const { scopes, only } = review;
  const index = scopes.indexOf(only) + step;
  if (index < 0 || index >= scopes.length) return;
  review.only = scopes[index];
  await review.reload();
  review.view.moveTo(0);
  review.store.redraw();
}

function pan(review: Review, step: Step): void {
  const { row, look } = review;
  if (row?.kind !== 'line') return;
  // By halves, so that nothing is passed over in a line of wide characters.
  const skip = (review.pan?.row === row ? review.pan.skip : 0) + step * Math.floor(capacityOf(look) / 2);
  if (skip < row.text.length) review.pan = { row, skip: Math.max(0, skip) };
}

/** To the nearest from `start` on, going round at the end. */
export function toMatch(review: Review, start: number, step: Step): void {
  const { search, hits, rows, view, look, size } = review;
  const inOrder = step === 1 ? hits : hits.toReversed();
  const index = inOrder.find((at) => (at - start) * step >= 0) ?? inOrder[0] ?? -1;
  const row = rows[index];
  if (!search || !row) return;
  view.moveTo(index, Math.floor(size.rows / 3));
  const at = search.firstIn(textOf(row));
  review.pan = at + search.text.length > capacityOf(look) ? { row, skip: Math.max(0, at - look.columns) } : undefined;
}

function toggleFold(review: Review): void {
  const path = review.row?.file?.path;
  if (path === undefined) return;
  toFileHeader(review);
  if (!review.folded.delete(path)) review.folded.add(path);
  review.arrange();
}

function changeContext(review: Review, step: Step): void {
  review.context = CONTEXTS[CONTEXTS.indexOf(review.context) + step] ?? review.context;
  review.store.say(review.context === MAX_CONTEXT ? 'Whole files.' : `${review.context} lines of context.`);
  void review.reload();
}

function goToComment(review: Review, comment?: Comment): void {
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
  goToComment(review, comment);
  return comment;
}

export function removeComment(review: Review, comment: Comment): void {
  review.view.step(-1);
  review.comments.remove([comment]);
  review.arrange();
}

function deleteComment(review: Review): void {
  const { row, store } = review;
  const isComment = row?.kind === 'comment';
  if (isComment) removeComment(review, row.comment);
  store.say(isComment ? 'Deleted. u brings it back.' : 'Put the cursor on a comment first: > finds the next.');
}

function restoreComments(review: Review): void {
  const restored = review.comments.restore();
  goToComment(review, restored[0]);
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
    store.complain(error, 'Nothing was sent, and the comments are kept.');
  } finally {
    review.isSending = false;
  }
}
