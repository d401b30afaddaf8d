import { reportOf } from '../../../../base/errors.ts';
import { describeUndo } from '../../../../protocol/describe/results.ts';
import { type Bindings, bind } from '../../../widgets/keys.tsx';
import { type HunkRow, patchOf } from '../diff/rows.ts';
import type { Bookmark } from '../diff/viewport.ts';
import { REVIEW_KEYS } from '../keys.ts';
import { isSettled } from '../ranges.ts';
import type { Review } from '../review.ts';
import { type Focus, toFileHeader } from './moves.ts';

/** The keys that take changes out of the worktree, and the one that undoes. */
export function revertKeys(review: Review, focus: Focus): Bindings {
  return bind(REVIEW_KEYS, {
    revertHunk: () => revert(review, focus === 'files' ? undefined : hunkAtCursor(review)),
    revertFile: () => revert(review),
    undo: () => {
      if (review.isReverting) return undefined;
      const undo = review.undos.pop();
      return undo ? undo() : review.store.say('There is nothing to undo in this review.');
    },
  });
}

/** Undefined for what stands above a file's first hunk, and in a file whose one hunk is all of it. */
function hunkAtCursor({ rows, view, row }: Review): HunkRow | undefined {
  if (row?.file?.status === 'added' || row?.file?.status === 'deleted') return undefined;
  const above = rows.slice(0, view.cursor + 1).findLast((each) => each.kind === 'hunk' || each.kind === 'file');
  return above?.kind === 'hunk' ? above : undefined;
}

/** One at a time, or a key that is held down would revert what the user has not seen. */
async function alone(review: Review, message: string, work: () => Promise<string>): Promise<void> {
  const { store } = review;
  if (review.isReverting) return;
  review.isReverting = true;
  try {
    store.say(await store.during(message, work()));
  } catch (error) {
    store.complain(error);
    if (reportOf(error).code === 'stale') await review.reload();
  } finally {
    review.isReverting = false;
  }
}

async function revert(review: Review, hunk?: HunkRow): Promise<void> {
  const { store, client, id, row, shown, place } = review;
  const file = row?.file;
  if (review.selectedFrom !== undefined)
    return store.say('Only a whole hunk can be reverted. Esc leaves the selection, and - makes hunks smaller.');
  if (!file || !shown) return store.say('Put the cursor in a file first.');
  const { path, version } = file;
  const what = hunk ? `a hunk of ${path}` : path;
  await alone(review, `Reverting ${what}…`, async () => {
    const part = hunk ? { hunks: patchOf(hunk) } : { version };
    const { undo } = await client.call('revert', {
      session: id,
      ...shown.range,
      context: shown.context,
      path,
      ...part,
    });
    review.canUndo(() => undoRevert(review, undo, place));
    if (isSettled(shown))
      return `Reverted ${what} in the worktree. u brings it back. This diff shows the past, so it stays.`;
    // The cursor's line is about to go, and another like it may be far away.
    if (review.row === row && hunk) review.view.moveTo(review.rows.indexOf(hunk));
    else if (review.row === row) toFileHeader(review, file);
    await review.reload();
    return `Reverted ${what}. u brings it back.`;
  });
}

function undoRevert(review: Review, id: string, place?: Bookmark): Promise<void> {
  return alone(review, 'Undoing the revert…', async () => {
    const result = await review.client.call('undo', { id, merge: 'leave' });
    await review.reload();
    review.arrange(place);
    return describeUndo(result) ?? 'Undid the revert.';
  });
}
