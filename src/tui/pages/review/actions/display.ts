import { DEFAULT_CONTEXT, MAX_CONTEXT } from '../../../../protocol/review.ts';
import { type Bindings, bind, type Step } from '../../../widgets/keys.tsx';
import { REVIEW_KEYS } from '../keys.ts';
import { MIN_COLUMNS_FOR_TWO_SIDES, type Review } from '../review.ts';
import { toFileHeader } from './moves.ts';

const CONTEXTS = [0, DEFAULT_CONTEXT, 10, 30, MAX_CONTEXT];

/** The keys that change how the files are shown. */
export function displayKeys(review: Review): Bindings {
  return bind(REVIEW_KEYS, {
    viewed: () => toggleViewed(review),
    fold: () => toggleFold(review),
    context: (step) => changeContext(review, step),
    sides: () => toggleSides(review),
  });
}

function toggleFold(review: Review): void {
  const file = review.row?.file;
  if (!file) return;
  toFileHeader(review, file);
  const isFolded = !review.isFolded(file);
  // A viewed file that is folded again must still open when it changes.
  if (isFolded === review.viewed.has(file)) review.folds.delete(file.path);
  else review.folds.set(file.path, isFolded);
  review.arrange();
}

function toggleViewed(review: Review): void {
  const { row, viewed, store, diff: { files = [] } = {} } = review;
  const file = row?.file;
  if (!file) {
    store.say('Put the cursor in a file first.');
    return;
  }
  const isViewed = !viewed.has(file);
  viewed.set(file, isViewed).catch((error: unknown) => {
    review.arrange();
    store.complain(error, `The mark on ${file.path} was not saved.`);
  });
  toFileHeader(review, file);
  review.folds.delete(file.path);
  review.arrange();
  if (!isViewed) return;
  const at = files.indexOf(file);
  const next = [...files.slice(at), ...files.slice(0, at)].find((each) => !viewed.has(each));
  if (next) toFileHeader(review, next, 0);
  else store.say('You have viewed every file here.');
}

function changeContext(review: Review, step: Step): void {
  review.context = CONTEXTS[CONTEXTS.indexOf(review.context) + step] ?? review.context;
  review.store.say(review.context === MAX_CONTEXT ? 'Whole files.' : `${review.context} lines of context.`);
  void review.reload();
}

function toggleSides(review: Review): void {
  const { store } = review;
  if (store.state.size.columns < MIN_COLUMNS_FOR_TWO_SIDES)
    store.say(`Two sides need a terminal of ${MIN_COLUMNS_FOR_TWO_SIDES} columns.`);
  else store.update({ isSideBySide: !review.isSideBySide });
}
