import { type ReactElement, useState } from 'react';
import { fullName } from '../../../protocol/hosts/names.ts';
import type { Comment } from '../../../protocol/review/methods.ts';
import type { SessionInfo } from '../../../protocol/sessions/model.ts';
import { onSession } from '../../app/actions/action.ts';
import type { Ui } from '../../app/ui.ts';
import { discard } from '../../dialogs/discard.tsx';
import { merge } from '../../dialogs/merge.tsx';
import { on, PAGE_KEYS, type Step } from '../../widgets/keys.ts';
import { useModal } from '../../widgets/modal-context.ts';
import { type Focus, ReviewBody } from './body.tsx';
import { deleteComment, recipientOf, restoreComments, startComment } from './comment-actions.ts';
import { CommentField, SearchField, SearchLine } from './fields.tsx';
import { ReviewFrame } from './frame.tsx';
import { REVIEW_KEYS, reviewHints } from './keys.ts';
import { changeContext, jump, pan, stepCommit, stepFile, toggleFold, toMatch } from './moves.ts';
import { editAtCursor } from './open-editor.ts';
import { Review } from './review.ts';
import { KeysSheet, SendSheet } from './sheets.tsx';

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
  if (mode.kind === 'keys') return <KeysSheet review={review} onDone={toDiff} />;

  const { id, view, rows, search, selectedFrom } = review;
  const focus = mode.kind;
  const move = (step: Step): void => {
    if (focus === 'diff') view.step(step);
    else (focus === 'files' ? stepFile : stepCommit)(review, step);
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
  const keys = [
    on(PAGE_KEYS.move, move),
    on(PAGE_KEYS.line, (step) => view.step(step)),
    on(PAGE_KEYS.screen, (step) => view.scroll(step)),
    on(PAGE_KEYS.half, (step) => view.scroll(step / 2)),
    on(PAGE_KEYS.end, (step) => view.moveTo(step * rows.length)),
    on(REVIEW_KEYS.file, (step) => jump(review, 'file', step)),
    on(REVIEW_KEYS.hunk, (step) => jump(review, 'hunk', step)),
    on(REVIEW_KEYS.nextComment, (step) => jump(review, 'comment', step)),
    on(REVIEW_KEYS.pan, (step) => pan(review, step)),
    on(REVIEW_KEYS.lists, nextList),
    on(REVIEW_KEYS.search, () => setMode({ kind: 'search' })),
    on(REVIEW_KEYS.match, (step) => toMatch(review, view.cursor + step, step)),
    on(REVIEW_KEYS.fold, () => toggleFold(review)),
    on(REVIEW_KEYS.context, (step) => changeContext(review, step)),
    on(REVIEW_KEYS.comment, comment),
    on(REVIEW_KEYS.enter, focus === 'diff' ? comment : toDiff),
    on(REVIEW_KEYS.select, select),
    on(REVIEW_KEYS.delete, () => deleteComment(review)),
    on(REVIEW_KEYS.restore, () => restoreComments(review)),
    on(REVIEW_KEYS.send, offerToSend),
    on(REVIEW_KEYS.edit, () => editAtCursor(ui, review, () => ui.attempt(() => onSession(ui, id, openReview)))),
    on(REVIEW_KEYS.reload, () => review.reload()),
    on(REVIEW_KEYS.merge, () => onSession(ui, id, merge)),
    on(REVIEW_KEYS.discard, () => onSession(ui, id, discard)),
    on(REVIEW_KEYS.back, leaveOneLevel),
    on(REVIEW_KEYS.close, close),
    on(REVIEW_KEYS.help, () => setMode({ kind: 'keys' })),
  ];
  return (
    <ReviewFrame review={review} keys={keys} hints={reviewHints(review, focus !== 'diff')} onReopen={onReopen}>
      <ReviewBody review={review} focus={focus} footRows={search ? 1 : 0} />
      {search && <SearchLine review={review} />}
    </ReviewFrame>
  );
}
