import { compact, range } from 'es-toolkit';
import { Box } from 'ink';
import type { ReactElement } from 'react';
import { plural, shortId } from '../../../base/text.ts';
import type { Size } from '../../../protocol/api.ts';
import { fullName } from '../../../protocol/host-names.ts';
import type { Diff, FileChange } from '../../../protocol/methods/review.ts';
import { UNCOMMITTED } from '../../../protocol/review.ts';
import type { Run } from '../../../protocol/screen.ts';
import { taskOf } from '../../../protocol/sessions.ts';
import {
  BOLD,
  CHOSEN,
  columnsOf,
  DIM,
  glyphsOf,
  ruled,
  type Span,
  spread,
  styled,
} from '../../../terminal/cells/spans.ts';
import { fit } from '../../../terminal/cells/text.ts';
import { THREAD } from '../../pull-request/thread-parts.ts';
import { cursorIf, Lines, type Pointer, windowOf } from '../../widgets/cells.tsx';
import { Beside, Notice, PageFrame, type PageFrameProps, usePage } from '../../widgets/frames.tsx';
import { type Focus, toFileHeader } from './actions/moves.ts';
import { scopeIndex } from './actions/ranges.ts';
import { fileHeader, halfOf, heightOf } from './diff/row-lines.ts';
import { countsOf, describeNoChanges, letterOf } from './diff/rows.ts';
import { fitting } from './diff/viewport.ts';
import { describeRange } from './ranges.ts';
import { COLUMNS_FOR_TWO_SIDES, type Review } from './review.ts';

/** From this width the lists stand beside the diff. Below it, one of them is above. */
const COLUMNS_FOR_LISTS_BESIDE = 120;
const MAX_SIDE_COLUMNS = 52;
const MIN_ROWS_FOR_LIST = 14;

interface BodyProps {
  review: Review;
  focus?: Focus;
  /** For a click. Without it the mouse does nothing, as while a comment is typed. */
  onFocus?(focus: Focus): void;
  /** Left free below it. */
  footRows: number;
}

/** The diff, and its lists of files and commits. */
export function ReviewBody({ review, focus = 'diff', onFocus, footRows }: BodyProps): ReactElement {
  const page = usePage();
  const { columns } = page;
  const rows = page.rows - footRows;
  const { diff, failure, scopes } = review;
  if (!diff) {
    const said = failure ? [failure.message, ...(failure.details ?? []), failure.hint] : ['Reading the changes…'];
    return <Notice paragraphs={said} />;
  }
  const [files, commits] = [filesOf(review, diff), commitsOf(review, diff)];
  const isWide = columns >= (review.isSideBySide ? COLUMNS_FOR_TWO_SIDES : COLUMNS_FOR_LISTS_BESIDE);
  const isEmpty = diff.files.length === 0 && scopes.length === 1;
  if (isEmpty || (!isWide && focus === 'diff' && page.rows < MIN_ROWS_FOR_LIST))
    return (
      <DiffView
        review={review}
        diff={diff}
        onClick={onFocus && (() => onFocus('diff'))}
        columns={columns}
        rows={rows}
      />
    );
  if (!isWide) {
    const list = focus === 'commits' ? commits : files;
    const listRows = Math.min(list.count + 1, Math.floor(page.rows / (focus === 'diff' ? 4 : 2)));
    return (
      <>
        <SideList isLive={!!onFocus} list={list} hasFocus={focus !== 'diff'} rows={listRows} />
        <DiffView
          review={review}
          diff={diff}
          onClick={onFocus && (() => onFocus('diff'))}
          columns={columns}
          rows={rows - listRows}
        />
      </>
    );
  }
  const side = Math.min(MAX_SIDE_COLUMNS, Math.floor(columns / 4));
  const commitRows = scopes.length > 1 ? Math.min(scopes.length + 1, Math.ceil(rows / 3)) : 0;
  return (
    <Box height={rows}>
      <Box flexDirection="column" width={side}>
        <SideList isLive={!!onFocus} list={files} hasFocus={focus === 'files'} rows={rows - commitRows} />
        {commitRows > 0 && (
          <SideList isLive={!!onFocus} list={commits} hasFocus={focus === 'commits'} rows={commitRows} />
        )}
      </Box>
      <Beside width={columns - side - 1}>
        <DiffView
          review={review}
          diff={diff}
          onClick={onFocus && (() => onFocus('diff'))}
          columns={columns - side - 1}
          rows={rows}
        />
      </Beside>
    </Box>
  );
}

function DiffView(props: Size & { review: Review; diff: Diff; onClick?(): void }): ReactElement {
  const { review, diff, columns, rows, onClick } = props;
  // A column is for the cursor, and a line for the name of a file whose start has scrolled off.
  review.fitTo({ columns: columns - 1, rows: rows - 1 });
  if (review.rows.length === 0) return <Notice paragraphs={[describeNoChanges(diff)]} />;
  const onPointer = (pointer: Pointer): void => {
    onClick?.();
    pointAt(review, pointer);
  };
  return <Lines height={rows} lines={() => diffLines(review, rows)} onPointer={onClick && onPointer} />;
}

/** The file whose name stays on the first line. */
function scrolledFile({ rows, view }: Review): FileChange | undefined {
  const top = rows[view.top];
  return top?.kind === 'file' ? undefined : top?.file;
}

function diffLines(review: Review, height: number): Run[][] {
  review.view.settle();
  const { rows, view, pan, look, selection, shown } = review;
  if (!shown) return [];
  const [marked, plain] = [glyphsOf([cursorIf(true)]), glyphsOf([cursorIf(false)])];
  shown.drawn.follow(rows, view.top, view.top + height, look);
  const file = scrolledFile(review);
  const lines = file ? [plain.concat(fileHeader(file, look))] : [];
  for (const [offset, row] of rows.slice(view.top, view.top + height).entries()) {
    if (lines.length >= height) break;
    const isSelected = view.top + offset >= selection[0] && view.top + offset <= selection[1];
    const skip = row === review.row && pan?.line === review.line ? pan?.skip : 0;
    for (const line of shown.drawn.linesOf(row, look, isSelected ? { side: review.side, skip } : undefined))
      lines.push((isSelected ? marked : plain).concat(line));
  }
  return lines;
}

/** A click moves the cursor, and a drag selects. */
function pointAt(review: Review, { x, y, isDrag }: Pointer): void {
  const { rows, view, look } = review;
  const measure = { count: rows.length, heightOf: (index: number) => (rows[index] ? heightOf(rows[index], look) : 0) };
  const index = view.top + fitting(measure, view.top, 1, y - (scrolledFile(review) ? 1 : 0));
  if (!isDrag)
    Object.assign(review, { selectedFrom: undefined, side: x > halfOf(look) || !look.isSideBySide ? 'new' : 'old' });
  else if (index !== view.cursor) review.selectedFrom ??= view.cursor;
  view.moveTo(index);
}

interface Listing {
  title: string;
  count: number;
  current: number;
  /** Called only for those in sight. */
  itemAt(index: number): { lead: Span; text: string; cut?: 'start'; right?: Span[]; isDone?: boolean };
  choose(index: number): void;
}

function filesOf(review: Review, { files }: Diff): Listing {
  const { row, comments, threads, viewed } = review;
  const itemAt: Listing['itemAt'] = (index) => {
    const file = files[index] as FileChange;
    const isDone = viewed.has(file);
    const { length } = comments.all.filter(({ path }) => path === file.path);
    const marks = `${length > 0 ? ` ┃${length}` : ''}${review.isFolded(file) && !isDone ? ' folded' : ''}`;
    const open = threads.counts.get(file.path);
    const right: Span[] = [[open ? ` ║${open}` : '', THREAD], [marks, styled('blue', 'bold')], ...countsOf(file)];
    return {
      lead: isDone ? ['✓', styled('green', 'bold')] : letterOf(file),
      text: file.path,
      cut: 'start',
      right,
      isDone,
    };
  };
  const choose = (index: number): void => toFileHeader(review, files[index], 0);
  return { title: 'Files', count: files.length, current: row?.file ? files.indexOf(row.file) : -1, itemAt, choose };
}

function commitsOf(review: Review, { commits }: Diff): Listing {
  const { scopes } = review;
  const itemAt: Listing['itemAt'] = (index) => {
    const commit = commits.find(({ id }) => id === scopes[index]);
    if (commit) return { lead: [shortId(commit.id), styled('yellow')], text: commit.subject };
    return { lead: ['·'.repeat(7), DIM], text: scopes[index] === UNCOMMITTED ? 'Not committed yet' : 'All changes' };
  };
  const choose = (index: number): void => void review.show({ only: scopes[index] });
  return { title: 'Commits', count: scopes.length, current: scopeIndex(review), itemAt, choose };
}

/** One of its `rows` is the heading. */
function SideList(props: { list: Listing; hasFocus: boolean; isLive: boolean; rows: number }): ReactElement {
  const { list, hasFocus, isLive, rows } = props;
  const { title, count, current, itemAt, choose } = list;
  const shown = range(...windowOf(count, current, rows - 1));
  const heading: Span = [` ${title} `, hasFocus ? styled('cyan', 'bold', 'inverse') : BOLD];
  const place: Span = [count > rows - 1 ? ` ${current + 1}/${count} ` : '', DIM];
  const rowOf = (index: number, columns: number): Run[] => {
    const { lead, text, cut, right = [], isDone } = itemAt(index);
    const room = columns - columnsOf(glyphsOf([lead, ...right])) - 3;
    const name: Span = [
      fit(text, room, cut),
      index === current ? (hasFocus ? CHOSEN : BOLD) : isDone ? DIM : undefined,
    ];
    return spread([cursorIf(index === current), lead, [' '], name], [...right, [' ']], columns);
  };
  const lines = ({ columns }: Size): Run[][] => [
    ruled([heading], [place], columns),
    ...shown.map((index) => rowOf(index, columns)),
  ];
  const onPointer = ({ y, isDrag }: Pointer): void => {
    const index = shown[y - 1];
    if (isLive && !isDrag && index !== undefined) choose(index);
  };
  return <Lines height={rows} lines={lines} onPointer={onPointer} />;
}

type ReviewFrameProps = Omit<PageFrameProps, 'label' | 'title'> & { review: Review };

export function ReviewFrame({ review, ...frame }: ReviewFrameProps): ReactElement {
  return <PageFrame label="Review" title={headingOf(review)} alert={alertOf(review)} {...frame} />;
}

function headingOf({ shown, session, viewed }: Review): string {
  if (!shown) return session ? fullName(session) : '';
  const { diff } = shown;
  const { target, files, commits, turn } = diff;
  const part = describeRange(shown);
  const counts = countsOf(diff).map(([text]) => text);
  const seen = files.filter((file) => viewed.has(file)).length;
  return compact([
    // With its target, it would read as what a merge lands.
    `${fullName(diff)}${target && !part ? ` → ${target}` : ''}`,
    (turn || diff.reviewedAt) && part,
    plural(files.length, 'file') + counts.join(''),
    seen > 0 && `${seen} viewed`,
    turn || diff.reviewedAt
      ? taskOf(turn?.prompt ?? '')
      : (part ?? (commits.length > 0 && plural(commits.length, 'commit'))),
  ]).join(' · ');
}

function alertOf({ session, isStale, comments: { written }, threads: { unresolved, chosen } }: Review): string {
  if (!session) return 'this session is gone';
  const rivals = [...(session.conflictsWithTarget ? [session.target] : []), ...session.conflictsWith];
  const alerts = [
    isStale && 'changed: r reloads',
    unresolved.length > 0 &&
      `${chosen.length > 0 ? `${chosen.length} of ` : ''}${plural(unresolved.length, 'thread')}${chosen.length > 0 ? ' chosen' : ''}`,
    written.length > 0 && `${written.length} unsent`,
    rivals.length > 0 && `✗ ${rivals.join(', ')}`,
  ];
  return alerts.filter(Boolean).join(' · ');
}
