import { Box } from 'ink';
import { type ReactElement, useState } from 'react';
import { plural } from '../../../base/text.ts';
import type { Comment } from '../../../protocol/review/methods.ts';
import { BOLD, ruled, type Span, spread, styled } from '../../../terminal/cells/spans.ts';
import { fit } from '../../../terminal/cells/text.ts';
import { Lines } from '../../widgets/cells.tsx';
import { EDITOR_KEYS } from '../../widgets/editor/field.ts';
import { EMPTY_FIELD, type Field, fieldWith, textIn } from '../../widgets/editor/state.ts';
import { CANCEL, DONE, hintsOf, on } from '../../widgets/keys.ts';
import { usePageSize } from '../../widgets/page-frame.tsx';
import { ACCENT } from '../../widgets/state-look.ts';
import { TextField } from '../../widgets/text-field.tsx';
import { ReviewBody } from './body.tsx';
import { endComment } from './comment-actions.ts';
import { placeOf } from './comments.ts';
import { Search } from './diff/search.ts';
import { ReviewFrame } from './frame.tsx';
import { toMatch } from './moves.ts';
import type { Review } from './review.ts';

const COMMENT_ROWS = 3;
const MAX_SEARCH_CHARS = 500;
/** Kept beside a search for its count. */
const TALLY_COLUMNS = 21;

interface FieldProps {
  review: Review;
  onDone(): void;
}

/** The review while a comment is being typed. */
export function CommentField({ review, comment, onDone }: FieldProps & { comment: Comment }): ReactElement {
  const { columns } = usePageSize();
  const [field, setField] = useState(fieldWith(comment.text));
  const type = (next: Field): void => {
    setField(next);
    if (textIn(next) !== comment.text) review.comments.write(comment, textIn(next));
  };
  const finish = (): void => {
    endComment(review, comment);
    onDone();
  };
  // Esc keeps the text too. Deleting a comment is a key of its own, and can be undone.
  const keys = [on(DONE, finish), on(CANCEL, finish)];
  const title: Span = [` Comment on ${fit(placeOf(comment), columns - 14, 'start')} `, styled('blue', 'bold')];
  return (
    <ReviewFrame review={review} keys={keys} hints={hintsOf([EDITOR_KEYS.newLine, DONE])}>
      <ReviewBody review={review} footRows={COMMENT_ROWS + 1} />
      <Lines height={1} lines={() => [ruled([title], [], columns)]} />
      <TextField field={field} columns={columns} rows={COMMENT_ROWS} lead={[' ']} onChange={type} />
    </ReviewFrame>
  );
}

/** The review while a search is being typed. The cursor goes to the first match after where it was. */
export function SearchField({ review, onDone }: FieldProps): ReactElement {
  const [origin] = useState(review.view.cursor);
  const [field, setField] = useState(EMPTY_FIELD);
  const searchFor = (next: Field): void => {
    const text = textIn(next).slice(0, MAX_SEARCH_CHARS);
    setField(next);
    if (text !== review.search?.text) review.search = text === '' ? undefined : new Search(text);
    review.view.moveTo(origin);
    toMatch(review, origin, 1);
  };
  const finishWith = (last: Field) => (): void => {
    searchFor(last);
    onDone();
  };
  const keys = [on(DONE, finishWith(field)), on(CANCEL, finishWith(EMPTY_FIELD))];
  return (
    <ReviewFrame review={review} keys={keys}>
      <ReviewBody review={review} footRows={1} />
      <SearchLine review={review} field={field} onChange={searchFor} />
    </ReviewFrame>
  );
}

/** `field` and `onChange` are given while it is being typed. */
export function SearchLine(props: { review: Review; field?: Field; onChange?(field: Field): void }): ReactElement {
  const { search, rows, view } = props.review;
  const { field = { before: '', after: search?.text ?? '' }, onChange } = props;
  const width = usePageSize().columns - TALLY_COLUMNS;
  const hits = search?.hitsIn(rows);
  const at = hits?.indexOf(view.cursor) ?? -1;
  const count = hits?.length ? `${at === -1 ? '' : `${at + 1} of `}${plural(hits.length, 'line')}` : 'no match';
  const tally: Span = [hits ? `${count} ` : '', BOLD];
  return (
    <Box height={1}>
      <TextField field={field} columns={width} lead={[' /', styled(ACCENT, 'bold')]} onChange={onChange} />
      <Lines lines={({ columns }) => [spread([], [tally], columns)]} />
    </Box>
  );
}
