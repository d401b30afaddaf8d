import { Box } from 'ink';
import { type ReactElement, useMemo, useState } from 'react';
import { plural, revealed } from '../../../base/text.ts';
import type { Comment } from '../../../protocol/methods/review.ts';
import { BOLD, DIM, glyphsOf, prose, type Span, spread, styled } from '../../../terminal/cells/spans.ts';
import { fit } from '../../../terminal/cells/text.ts';
import { Lines, Rule } from '../../widgets/cells.tsx';
import { EDITOR_KEYS, EMPTY_FIELD, type Field, fieldWith, textIn } from '../../widgets/editor/field.ts';
import { usePage } from '../../widgets/frames.tsx';
import { type Binding, CANCEL, DONE, hintsOf, type Key, labelFor, on, PAGE_KEYS, SEND } from '../../widgets/keys.tsx';
import { ACCENTED } from '../../widgets/state-look.ts';
import { TextField } from '../../widgets/text-field.tsx';
import { TextSearch } from '../../widgets/text-search.ts';
import { useReadFirst } from '../../widgets/use-unread.ts';
import { describeSending, removeComment, type Sending, sendComments } from './actions/comments.ts';
import { toMatch } from './actions/moves.ts';
import { ReviewBody, ReviewFrame } from './body.tsx';
import { placeOf, promptFor } from './comments.ts';
import { REVIEW_KEYS } from './keys.ts';
import type { Review } from './review.ts';

const COMMENT_ROWS = 3;
const MAX_SEARCH_CHARS = 500;
/** Kept beside a search for its count. */
const TALLY_COLUMNS = 23;
/** A sheet's title, and a blank row on either side. */
const SHEET_TITLE_ROWS = 3;

interface ModeProps {
  review: Review;
  onDone(): void;
}

/** The review while a comment is being typed. */
export function CommentField({ review, comment, onDone }: ModeProps & { comment: Comment }): ReactElement {
  const { columns } = usePage();
  const [field, setField] = useState(fieldWith(comment.text));
  const type = (next: Field): void => {
    setField(next);
    if (textIn(next) !== comment.text) review.comments.write(comment, textIn(next));
  };
  const finish = (): void => {
    if (comment.text.trim() === '') removeComment(review, comment);
    onDone();
  };
  // Esc keeps the text too. Deleting a comment is a key of its own, and can be undone.
  const keys = [on(DONE, finish), on(CANCEL, finish)];
  const title: Span = [` Comment on ${fit(placeOf(comment), columns - 14, 'start')} `, styled('blue', 'bold')];
  return (
    <ReviewFrame review={review} keys={keys} hints={hintsOf([EDITOR_KEYS.newLine, DONE])}>
      <ReviewBody review={review} footRows={COMMENT_ROWS + 1} />
      <Rule left={[title]} />
      <TextField field={field} columns={columns} rows={COMMENT_ROWS} lead={[' ']} onChange={type} />
    </ReviewFrame>
  );
}

/** The review while a search is being typed. The cursor goes to the first match after where it was. */
export function SearchField({ review, onDone }: ModeProps): ReactElement {
  const [origin] = useState(review.view.cursor);
  const [field, setField] = useState(EMPTY_FIELD);
  const searchFor = (next: Field): void => {
    const text = textIn(next).slice(0, MAX_SEARCH_CHARS);
    setField(next);
    if (text !== review.search?.text) review.search = text === '' ? undefined : new TextSearch(text);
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
  const { review } = props;
  const { search, hits, view, diff } = review;
  const { field = { before: '', after: search?.text ?? '' }, onChange } = props;
  const width = usePage().columns - TALLY_COLUMNS;
  const at = hits.indexOf(view.cursor);
  const hasFolded = hits.length === 0 && diff?.files.some((file) => review.isFolded(file));
  const none = hasFolded ? 'no match outside folds' : 'no match';
  const count = hits.length > 0 ? `${at === -1 ? '' : `${at + 1} of `}${plural(hits.length, 'line')}` : none;
  const tally: Span = [search ? `${count} ` : '', BOLD];
  return (
    <Box height={1}>
      <TextField field={field} columns={width} lead={[' /', ACCENTED]} onChange={onChange} />
      <Lines lines={({ columns }) => [spread([], [tally], columns)]} />
    </Box>
  );
}

/** Shows the prompt as the agent will get it. */
export function SendSheet({ review, sending, onDone }: ModeProps & { sending: Sending }): ReactElement {
  const { agent, threads } = sending;
  const paragraphs = useMemo(() => {
    const lines = promptFor(review.comments.written, threads).split('\n');
    // Quoted code can be passed over, but not what others have written.
    if (threads.length > 0) return lines.map((line): Span[] => [[revealed(line)]]);
    return lines.map((line): Span[] => [[line, line.startsWith('> ') ? DIM : undefined]]);
  }, [review, threads]);
  const send = (): Promise<void> => {
    onDone();
    return sendComments(review, sending);
  };
  const title = `Send ${describeSending(review, sending)} (${agent.agent})?`;
  return (
    <Sheet
      review={review}
      title={title}
      paragraphs={paragraphs}
      action={on(SEND, send)}
      mustBeRead={threads.length > 0}
      onDone={onDone}
    />
  );
}

export function KeysSheet(props: ModeProps): ReactElement {
  const { close: _, ...scrolling } = PAGE_KEYS;
  const keys = Object.values<Key>({ ...scrolling, ...REVIEW_KEYS });
  const width = Math.max(...keys.map((key) => labelFor(key).length)) + 2;
  const paragraphs = keys.map((key): Span[] => [[labelFor(key).padEnd(width), ACCENTED], [key.description]]);
  return <Sheet {...props} title="Keys of the review" paragraphs={paragraphs} />;
}

interface SheetProps extends ModeProps {
  title: string;
  paragraphs: Span[][];
  action?: Binding;
  mustBeRead?: boolean;
}

/** Text in place of the diff. Any key that is not its own goes back. */
function Sheet({ review, title, paragraphs, action, mustBeRead = false, onDone }: SheetProps): ReactElement {
  const { columns, rows } = usePage();
  const lines = useMemo(() => prose(paragraphs, columns - 2), [paragraphs, columns]);
  const { shown, keys } = useReadFirst(lines, rows - SHEET_TITLE_ROWS, action, mustBeRead);
  return (
    <ReviewFrame review={review} keys={[...keys, on(CANCEL, onDone, 'back')]} onOther={onDone}>
      <Lines marginX={1} lines={[[], glyphsOf([[fit(title, columns - 2), BOLD]]), [], ...shown]} />
    </ReviewFrame>
  );
}
