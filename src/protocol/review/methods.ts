export {
  type Comment,
  type Commit,
  comment,
  type Diff,
  type FileChange,
  type LeftOut,
  REVIEW_METHODS,
} from '../methods/review.ts';
