import { range } from 'es-toolkit';
import { Box } from 'ink';
import type { ReactElement } from 'react';
import { plural, shortId } from '../../../base/text.ts';
import type { Size } from '../../../protocol/api.ts';
import { fullName } from '../../../protocol/host-names.ts';
import type { Diff, FileChange } from '../../../protocol/methods/review.ts';
import { UNCOMMITTED } from '../../../protocol/review.ts';
import type { Run } from '../../../protocol/screen.ts';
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
import { cursorIf, Lines, windowOf } from '../../widgets/cells.tsx';
import { Beside, Notice, PageFrame, type PageFrameProps, usePage } from '../../widgets/frames.tsx';
import { fileHeader, linesOf } from './diff/row-lines.ts';
import { countsOf, describeNoChanges, letterOf } from './diff/rows.ts';
import type { Review } from './review.ts';

/** From this width the lists stand beside the diff. Below it, one of them is above. */
const MIN_COLUMNS_FOR_SIDE = 120;
const MAX_SIDE_COLUMNS = 52;
const MIN_ROWS_FOR_LIST = 14;

export type Focus = 'diff' | 'files' | 'commits';

interface BodyProps {
  review: Review;
  focus?: Focus;
  /** Left free below it. */
  footRows: number;
}

/** The diff, and its lists of files and commits. */
export function ReviewBody({ review, focus = 'diff', footRows }: BodyProps): ReactElement {
  const page = usePage();
  const { columns } = page;
  const rows = page.rows - footRows;
  const { diff, failure, scopes } = review;
  if (!diff) {
    const said = failure ? [failure.message, ...(failure.details ?? []), failure.hint] : ['Reading the changes…'];
    return <Notice paragraphs={said} />;
  }
  const [files, commits] = [filesOf(review, diff), commitsOf(review, diff)];
  const isWide = columns >= MIN_COLUMNS_FOR_SIDE;
  const isEmpty = diff.files.length === 0 && scopes.length === 1;
  if (isEmpty || (!isWide && focus === 'diff' && page.rows < MIN_ROWS_FOR_LIST))
    return <DiffView review={review} diff={diff} columns={columns} rows={rows} />;
  if (!isWide) {
    const list = focus === 'commits' ? commits : files;
    const listRows = Math.min(list.count + 1, Math.floor(page.rows / (focus === 'diff' ? 4 : 2)));
    return (
      <>
        <SideList list={list} hasFocus={focus !== 'diff'} rows={listRows} />
        <DiffView review={review} diff={diff} columns={columns} rows={rows - listRows} />
      </>
    );
  }
  const side = Math.min(MAX_SIDE_COLUMNS, Math.floor(columns / 4));
  const commitRows = scopes.length > 1 ? Math.min(scopes.length + 1, Math.ceil(rows / 3)) : 0;
  return (
    <Box height={rows}>
      <Box flexDirection="column" width={side}>
        <SideList list={files} hasFocus={focus === 'files'} rows={rows - commitRows} />
        {commitRows > 0 && <SideList list={commits} hasFocus={focus === 'commits'} rows={commitRows} />}
      </Box>
      <Beside width={columns - side - 1}>
        <DiffView review={review} diff={diff} columns={columns - side - 1} rows={rows} />
      </Beside>
    </Box>
  );
}

function DiffView({ review, diff, columns, rows }: Size & { review: Review; diff: Diff }): ReactElement {
  if (review.rows.length === 0) return <Notice paragraphs={[describeNoChanges(diff)]} />;
  // A column is for the cursor, and a line for the name of a file whose start has scrolled off.
  review.size = { columns: columns - 1, rows: rows - 1 };
  return <Lines height={rows} lines={() => diffLines(review, rows)} />;
}

function diffLines(review: Review, height: number): Run[][] {
  review.view.settle();
  const { rows, view, pan, look, selection } = review;
  const margin = (isSelected: boolean): Run[] => glyphsOf([cursorIf(isSelected)]);
  const top = rows[view.top];
  const lines = top?.file && top.kind !== 'file' ? [[...margin(false), ...fileHeader(top.file, look)]] : [];
  for (const [offset, row] of rows.slice(view.top, view.top + height).entries()) {
    if (lines.length >= height) break;
    const isSelected = view.top + offset >= selection[0] && view.top + offset <= selection[1];
    const skip = pan?.row === row && row === review.row ? pan.skip : 0;
    for (const line of linesOf(row, look, { isSelected, skip })) lines.push([...margin(isSelected), ...line]);
  }
  return lines;
}

interface Listing {
  title: string;
  count: number;
  current: number;
  /** Called only for those in sight. */
  itemAt(index: number): { lead: Span; text: string; cut?: 'start'; right?: Span[] };
}

function filesOf({ row, comments, folded }: Review, { files }: Diff): Listing {
  const itemAt: Listing['itemAt'] = (index) => {
    const file = files[index] as FileChange;
    const { length } = comments.all.filter(({ path }) => path === file.path);
    const marks = `${length > 0 ? ` ┃${length}` : ''}${folded.has(file.path) ? ' folded' : ''}`;
    const right: Span[] = [[marks, styled('blue', 'bold')], ...countsOf(file)];
    return { lead: letterOf(file), text: file.path, cut: 'start', right };
  };
  return { title: 'Files', count: files.length, current: row?.file ? files.indexOf(row.file) : -1, itemAt };
}

function commitsOf({ scopes, only }: Review, { commits }: Diff): Listing {
  const itemAt: Listing['itemAt'] = (index) => {
    const commit = commits.find(({ id }) => id === scopes[index]);
    if (commit) return { lead: [shortId(commit.id), styled('yellow')], text: commit.subject };
    return { lead: ['·'.repeat(7), DIM], text: scopes[index] === UNCOMMITTED ? 'Not committed yet' : 'All changes' };
  };
  return { title: 'Commits', count: scopes.length, current: scopes.indexOf(only), itemAt };
}

/** One of its `rows` is the heading. */
function SideList({ list, hasFocus, rows }: { list: Listing; hasFocus: boolean; rows: number }): ReactElement {
  const { title, count, current, itemAt } = list;
  const heading: Span = [` ${title} `, hasFocus ? styled('cyan', 'bold', 'inverse') : BOLD];
  const place: Span = [count > rows - 1 ? ` ${current + 1}/${count} ` : '', DIM];
  const rowOf = (index: number, columns: number): Run[] => {
    const { lead, text, cut, right = [] } = itemAt(index);
    const room = columns - columnsOf(glyphsOf([lead, ...right])) - 3;
    const name: Span = [fit(text, room, cut), index === current ? (hasFocus ? CHOSEN : BOLD) : undefined];
    return spread([cursorIf(index === current), lead, [' '], name], [...right, [' ']], columns);
  };
  const lines = ({ columns }: Size): Run[][] => [
    ruled([heading], [place], columns),
    ...range(...windowOf(count, current, rows - 1)).map((index) => rowOf(index, columns)),
  ];
  return <Lines height={rows} lines={lines} />;
}

type ReviewFrameProps = Omit<PageFrameProps, 'label' | 'title'> & { review: Review };

export function ReviewFrame({ review, ...frame }: ReviewFrameProps): ReactElement {
  return <PageFrame label="Review" title={headingOf(review)} alert={alertOf(review)} {...frame} />;
}

function headingOf({ diff, session, only }: Review): string {
  if (!diff) return session ? fullName(session) : '';
  const { target, files, commits } = diff;
  const all = commits.length > 0 && plural(commits.length, 'commit');
  const scope = only === undefined ? all : only === UNCOMMITTED ? 'not committed yet' : `only ${shortId(only)}`;
  const counts = countsOf(diff).map(([text]) => text);
  return [`${fullName(diff)}${target ? ` → ${target}` : ''}`, plural(files.length, 'file') + counts.join(''), scope]
    .filter(Boolean)
    .join(' · ');
}

function alertOf({ session, isStale, comments: { written } }: Review): string {
  if (!session) return 'this session is gone';
  const rivals = [...(session.conflictsWithTarget ? [session.target] : []), ...session.conflictsWith];
  const alerts = [
    isStale && 'changed: r reloads',
    written.length > 0 && `${written.length} unsent`,
    rivals.length > 0 && `✗ ${rivals.join(', ')}`,
  ];
  return alerts.filter(Boolean).join(' · ');
}
