import { Box } from 'ink';
import type { ReactElement } from 'react';
import { plural, shortId } from '../../../base/text.ts';
import type { Size } from '../../../protocol/api.ts';
import { fullName } from '../../../protocol/host-names.ts';
import type { Diff, FileChange } from '../../../protocol/methods/review.ts';
import { UNCOMMITTED } from '../../../protocol/review.ts';
import type { Run } from '../../../protocol/screen.ts';
import { BOLD, CHOSEN, columnsOf, DIM, glyphsOf, type Span, spread, styled } from '../../../terminal/cells/spans.ts';
import { fit } from '../../../terminal/cells/text.ts';
import { Lines, Rule } from '../../widgets/cells.tsx';
import { cursorIf, List } from '../../widgets/list.tsx';
import { Beside, Notice, PageFrame, type PageFrameProps, usePage } from '../../widgets/page-frame.tsx';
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
  const lists = { review, diff, focus };
  const isWide = columns >= MIN_COLUMNS_FOR_SIDE;
  const isEmpty = diff.files.length === 0 && scopes.length === 1;
  if (isEmpty || (!isWide && focus === 'diff' && page.rows < MIN_ROWS_FOR_LIST))
    return <DiffView review={review} diff={diff} columns={columns} rows={rows} />;
  if (!isWide) {
    const [Shown, count] = focus === 'commits' ? [CommitList, scopes.length] : [FileList, diff.files.length];
    const listRows = Math.min(count + 1, Math.floor(page.rows / (focus === 'diff' ? 4 : 2)));
    return (
      <>
        <Shown {...lists} rows={listRows} />
        <DiffView review={review} diff={diff} columns={columns} rows={rows - listRows} />
      </>
    );
  }
  const side = Math.min(MAX_SIDE_COLUMNS, Math.floor(columns / 4));
  const commitRows = scopes.length > 1 ? Math.min(scopes.length + 1, Math.ceil(rows / 3)) : 0;
  return (
    <Box height={rows}>
      <Box flexDirection="column" width={side}>
        <FileList {...lists} rows={rows - commitRows} />
        {commitRows > 0 && <CommitList {...lists} rows={commitRows} />}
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

interface SideListProps {
  review: Review;
  diff: Diff;
  focus: Focus;
  /** With its heading. */
  rows: number;
}

function FileList({ review, diff: { files }, focus, rows }: SideListProps): ReactElement {
  const present = (file: FileChange): Item => {
    const comments = review.comments.all.filter(({ path }) => path === file.path).length;
    const marks = `${comments > 0 ? ` ┃${comments}` : ''}${review.folded.has(file.path) ? ' folded' : ''}`;
    const right: Span[] = [[marks, styled('blue', 'bold')], ...countsOf(file)];
    return { lead: letterOf(file), text: file.path, cut: 'start', right };
  };
  const current = review.row?.file ? files.indexOf(review.row.file) : -1;
  return <TitledList title="Files" items={files} hasFocus={focus === 'files'} {...{ current, present, rows }} />;
}

function CommitList({ review: { scopes, only }, diff: { commits }, focus, rows }: SideListProps): ReactElement {
  const present = (scope?: string): Item => {
    const commit = commits.find(({ id }) => id === scope);
    if (commit) return { lead: [shortId(commit.id), styled('yellow')], text: commit.subject };
    return { lead: ['·'.repeat(7), DIM], text: scope === UNCOMMITTED ? 'Not committed yet' : 'All changes' };
  };
  const current = scopes.indexOf(only);
  return <TitledList title="Commits" items={scopes} hasFocus={focus === 'commits'} {...{ current, present, rows }} />;
}

interface Item {
  lead: Span;
  text: string;
  cut?: 'start' | 'end';
  right?: Span[];
}

interface TitledListProps<T> {
  title: string;
  items: T[];
  current: number;
  hasFocus: boolean;
  rows: number;
  present(item: T): Item;
}

function TitledList<T>({ title, items, current, hasFocus, rows, present }: TitledListProps<T>): ReactElement {
  const place = items.length > rows - 1 ? ` ${current + 1}/${items.length} ` : '';
  const heading: Span = [` ${title} `, hasFocus ? styled('cyan', 'bold', 'inverse') : BOLD];
  const rowOf = (item: T, isCurrent: boolean, columns: number): Run[] => {
    const { lead, text, cut, right = [] } = present(item);
    const room = columns - columnsOf(glyphsOf([lead, ...right])) - 3;
    const name: Span = [fit(text, room, cut), isCurrent ? (hasFocus ? CHOSEN : BOLD) : undefined];
    return spread([cursorIf(isCurrent), lead, [' '], name], [...right, [' ']], columns);
  };
  return (
    <>
      <Rule left={[heading]} right={[[place, DIM]]} />
      <List height={rows - 1} items={items} current={current} row={rowOf} />
    </>
  );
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
