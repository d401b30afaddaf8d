import { type ReactElement, useState } from 'react';
import { fullName } from '../../../protocol/host-names.ts';
import type { Comment } from '../../../protocol/methods/review.ts';
import type { SessionInfo } from '../../../protocol/sessions.ts';
import { onSession } from '../../app/actions/action.ts';
import type { Ui } from '../../app/ui.ts';
import { discard } from '../../dialogs/discard.tsx';
import { merge } from '../../dialogs/merge.tsx';
import { bind, type Hint, hintsOf, type Key, type KeyTable, on, PAGE_KEYS, type Step } from '../../widgets/keys.tsx';
import { useModal } from '../../widgets/modal-context.ts';
import {
  changeContext,
  deleteComment,
  editAtCursor,
  jump,
  pan,
  recipientOf,
  restoreComments,
  startComment,
  stepCommit,
  stepFile,
  toggleFold,
  toMatch,
} from './actions.ts';
import { type Focus, ReviewBody, ReviewFrame } from './body.tsx';
import { CommentField, KeysSheet, SearchField, SearchLine, SendSheet } from './modes.tsx';
import { Review } from './review.ts';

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

/** The review has more keys than fit, so it hints at those of most use where the cursor is. */
function reviewHints({ row, comments, search, selectedFrom }: Review, isInList: boolean): Hint[] {
  const keys = REVIEW_KEYS;
  const as = (key: Key, hint: string): Key => ({ ...key, hint });
  if (selectedFrom !== undefined)
    return hintsOf([as(PAGE_KEYS.move, 'select'), as(keys.comment, 'comment on these lines'), keys.back]);
  if (isInList)
    return hintsOf([as(PAGE_KEYS.move, 'choose'), keys.enter, as(keys.lists, 'next list'), keys.close, keys.help]);
  return hintsOf([
    search && keys.match,
    ...(row?.kind === 'comment' ? [as(keys.comment, 'edit'), keys.delete] : [keys.comment]),
    comments.written.length > 0 && keys.send,
    ...[keys.file, keys.merge, keys.discard, keys.lists, keys.search, keys.hunk, keys.edit, keys.select],
    ...[keys.fold, keys.context, keys.reload, keys.close, keys.help],
  ]);
}

/** What has the keyboard. */
type Mode =
  { kind: Focus | 'search' | 'keys' } | { kind: 'comment'; comment: Comment } | { kind: 'send'; agent: SessionInfo };

export async function openReview(ui: Ui, session: SessionInfo): Promise<void> {
  const { id, isolated } = session;
  if (!isolated)
    return ui.say(`${fullName(session)} runs in the main checkout, so it has no changes of its own to review.`);
  for (const other of ui.reviews.values()) other.shelve();
  const review = ui.reviews.get(id) ?? new Review(ui, ui.client, id);
  ui.reviews.set(id, review);
  const opening = review.open();
  const reopen = (): void => ui.attempt(() => openReview(ui, session));
  await ui.open('page', <ReviewPage ui={ui} review={review} onReopen={reopen} />).holdKeysUntil(opening);
}

/** A session's changes. The place in them and the comments outlast the page, and so are in `review`. */
function ReviewPage({ ui, review, onReopen }: { ui: Ui; review: Review; onReopen(): void }): ReactElement {
  const { close } = useModal();
  const [mode, setMode] = useState<Mode>({ kind: 'diff' });
  const toDiff = (): void => setMode({ kind: 'diff' });
  if (mode.kind === 'comment') return <CommentField review={review} comment={mode.comment} onDone={toDiff} />;
  if (mode.kind === 'search') return <SearchField review={review} onDone={toDiff} />;
  if (mode.kind === 'send') return <SendSheet review={review} agent={mode.agent} onDone={toDiff} />;
  if (mode.kind === 'keys') return <KeysSheet review={review} table={REVIEW_KEYS} onDone={toDiff} />;

  const { id, view, rows, search, selectedFrom } = review;
  const focus = mode.kind;
  const move = (step: Step): unknown => {
    if (focus === 'diff') return view.step(step);
    return focus === 'files' ? stepFile(review, step) : stepCommit(review, step);
  };
  const nextList = (step: Step): void => {
    const lists: Focus[] = review.scopes.length > 1 || review.only ? ['diff', 'files', 'commits'] : ['diff', 'files'];
    setMode({ kind: lists.at((lists.indexOf(focus) + step) % lists.length) ?? focus });
  };
  const comment = (): void => setMode({ kind: 'comment', comment: startComment(review) });
  const select = (): void => {
    review.selectedFrom = selectedFrom === undefined ? view.cursor : undefined;
  };
  const offerToSend = (): void => {
    const agent = recipientOf(review);
    if (agent) setMode({ kind: 'send', agent });
  };
  const leaveOneLevel = (): void => {
    if (selectedFrom !== undefined) select();
    else if (focus !== 'diff') toDiff();
    else if (search) review.search = undefined;
    else close();
  };
  const scrolling = [
    on(PAGE_KEYS.move, move),
    on(PAGE_KEYS.line, (step) => view.step(step)),
    on(PAGE_KEYS.screen, (step) => view.scroll(step)),
    on(PAGE_KEYS.half, (step) => view.scroll(step / 2)),
    on(PAGE_KEYS.end, (step) => view.moveTo(step * rows.length)),
  ];
  const own = bind(REVIEW_KEYS, {
    file: (step) => jump(review, 'file', step),
    hunk: (step) => jump(review, 'hunk', step),
    nextComment: (step) => jump(review, 'comment', step),
    pan: (step) => pan(review, step),
    lists: nextList,
    search: () => setMode({ kind: 'search' }),
    match: (step) => toMatch(review, view.cursor + step, step),
    fold: () => toggleFold(review),
    context: (step) => changeContext(review, step),
    comment,
    enter: focus === 'diff' ? comment : toDiff,
    select,
    delete: () => deleteComment(review),
    restore: () => restoreComments(review),
    send: offerToSend,
    edit: () => editAtCursor(ui, review, () => ui.attempt(() => onSession(ui, id, openReview))),
    reload: () => review.reload(),
    merge: () => onSession(ui, id, merge),
    discard: () => onSession(ui, id, discard),
    back: leaveOneLevel,
    close,
    help: () => setMode({ kind: 'keys' }),
  });
  const keys = [...scrolling, ...own];
  return (
    <ReviewFrame review={review} keys={keys} hints={reviewHints(review, focus !== 'diff')} onReopen={onReopen}>
      <ReviewBody review={review} focus={focus} footRows={search ? 1 : 0} />
      {search && <SearchLine review={review} />}
    </ReviewFrame>
  );
}
