import { type ReactElement, useEffect, useState } from 'react';
import { fullName } from '../../../protocol/host-names.ts';
import type { Comment, Range } from '../../../protocol/methods/review.ts';
import type { SessionInfo } from '../../../protocol/sessions.ts';
import { onSession } from '../../app/actions/action.ts';
import type { Ui } from '../../app/ui.ts';
import { discard } from '../../dialogs/discard.tsx';
import { merge, mergeBeyondView } from '../../dialogs/merge.tsx';
import { useModal } from '../../widgets/frames.tsx';
import { bind, type Hint, hintsOf, type Key, PAGE_KEYS, type Step } from '../../widgets/keys.tsx';
import { deleteComment, planSending, type Sending, startComment } from './actions/comments.ts';
import { displayKeys } from './actions/display.ts';
import { editAtCursor } from './actions/editor.ts';
import { type Focus, movesIn } from './actions/moves.ts';
import { rangeKeys } from './actions/ranges.ts';
import { revertKeys } from './actions/revert.ts';
import { threadKeys } from './actions/threads.ts';
import { ReviewBody, ReviewFrame } from './body.tsx';
import { REVIEW_KEYS } from './keys.ts';
import { CommentField, KeysSheet, SearchField, SearchLine, SendSheet } from './modes.tsx';
import { isAll } from './ranges.ts';
import { Review } from './review.ts';

/** The review has more keys than fit, so it hints at those of most use where the cursor is. */
function reviewHints({ row, comments, threads, search, selectedFrom, range }: Review, isInList: boolean): Hint[] {
  const keys = REVIEW_KEYS;
  const as = (key: Key, hint: string): Key => ({ ...key, hint });
  if (selectedFrom !== undefined)
    return hintsOf([as(PAGE_KEYS.move, 'select'), as(keys.comment, 'comment on these lines'), keys.back]);
  if (isInList)
    return hintsOf([as(PAGE_KEYS.move, 'choose'), keys.enter, as(keys.lists, 'next list'), keys.close, keys.help]);
  return hintsOf([
    search && keys.match,
    !isAll(range) && keys.all,
    range.turn !== undefined && keys.turn,
    row?.kind === 'thread' && !row.thread.isResolved && keys.choose,
    threads.shown.length > 0 && keys.nextComment,
    ...(row?.kind === 'comment' ? [as(keys.comment, 'edit'), keys.delete] : [keys.comment]),
    (comments.written.length + threads.chosen.length > 0 || row?.kind === 'thread') && keys.send,
    ...[keys.viewed, keys.file, isAll(range) ? keys.merge : as(keys.merge, 'merge all'), keys.discard],
    range.turn === undefined && keys.lastTurn,
    threads.all.length > threads.unresolved.length && keys.resolved,
    ...[keys.revertHunk, keys.lists, keys.search, keys.sides, keys.hunk, keys.edit, keys.select],
    ...[keys.fold, keys.context, keys.reload, keys.close, keys.help],
  ]);
}

/** What has the keyboard. */
type Mode =
  { kind: Focus | 'search' | 'keys' } | { kind: 'comment'; comment: Comment } | { kind: 'send'; sending: Sending };

/** After comments were sent, it opens on what has changed since. */
export function openReview(ui: Ui, session: SessionInfo): Promise<void> {
  return openReviewOn(ui, session);
}

export async function openReviewOn(ui: Ui, session: SessionInfo, range?: Range): Promise<void> {
  const { id, isolated } = session;
  if (!isolated)
    return ui.say(`${fullName(session)} runs in the main checkout, so it has no changes of its own to review.`);
  for (const other of ui.reviews.values()) other.shelve();
  const review = ui.reviews.get(id) ?? new Review(ui, ui.client, id);
  ui.reviews.set(id, review);
  const opening = review.open(range);
  const reopen = (): void => ui.attempt(() => openReviewOn(ui, session, review.range));
  await ui.open('page', <ReviewPage ui={ui} review={review} onReopen={reopen} />).holdKeysUntil(opening);
}

/** A session's changes. The place in them and the comments outlast the page, and so are in `review`. */
function ReviewPage({ ui, review, onReopen }: { ui: Ui; review: Review; onReopen(): void }): ReactElement {
  const { close } = useModal();
  const [mode, setMode] = useState<Mode>({ kind: 'diff' });
  const toDiff = (): void => setMode({ kind: 'diff' });
  // A reply changes no count, but it does bring a new need.
  const news = JSON.stringify([review.session?.pullRequest, review.session?.need]);
  useEffect(() => void (review.shown && review.loadThreads()), [review, news]);
  if (mode.kind === 'comment') return <CommentField review={review} comment={mode.comment} onDone={toDiff} />;
  if (mode.kind === 'search') return <SearchField review={review} onDone={toDiff} />;
  if (mode.kind === 'send') return <SendSheet review={review} sending={mode.sending} onDone={toDiff} />;
  if (mode.kind === 'keys') return <KeysSheet review={review} onDone={toDiff} />;

  const { id, view, search, selectedFrom, range } = review;
  const focus = mode.kind;
  const nextList = (step: Step): void => {
    const lists: Focus[] = review.scopes.length > 1 || range.only ? ['diff', 'files', 'commits'] : ['diff', 'files'];
    setMode({ kind: lists.at((lists.indexOf(focus) + step) % lists.length) ?? focus });
  };
  const comment = (): void => setMode({ kind: 'comment', comment: startComment(review) });
  const select = (): void => {
    review.selectedFrom = selectedFrom === undefined ? view.cursor : undefined;
  };
  const offerToSend = (): void => {
    const sending = planSending(review);
    if (sending) setMode({ kind: 'send', sending });
  };
  const leaveOneLevel = (): void => {
    if (selectedFrom !== undefined) select();
    else if (focus !== 'diff') toDiff();
    else if (search) review.search = undefined;
    else close();
  };
  const own = bind(REVIEW_KEYS, {
    lists: nextList,
    search: () => setMode({ kind: 'search' }),
    comment,
    enter: focus === 'diff' ? comment : toDiff,
    select,
    delete: () => deleteComment(review),
    send: offerToSend,
    edit: () =>
      editAtCursor(ui, review, () =>
        ui.attempt(() => onSession(ui, id, (_, session) => openReviewOn(ui, session, range))),
      ),
    merge: () => onSession(ui, id, isAll(range) ? merge : mergeBeyondView),
    discard: () => onSession(ui, id, discard),
    back: leaveOneLevel,
    close,
    help: () => setMode({ kind: 'keys' }),
  });
  const keys = [
    ...movesIn(review, focus),
    ...displayKeys(review),
    ...rangeKeys(review),
    ...revertKeys(review, focus),
    ...threadKeys(review),
    ...own,
  ];
  return (
    <ReviewFrame review={review} keys={keys} hints={reviewHints(review, focus !== 'diff')} onReopen={onReopen}>
      <ReviewBody review={review} focus={focus} onFocus={(kind) => setMode({ kind })} footRows={search ? 1 : 0} />
      {search && <SearchLine review={review} />}
    </ReviewFrame>
  );
}
