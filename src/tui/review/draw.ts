import { plural, shortId } from '../../base/text.ts';
import type { Size } from '../../protocol/api.ts';
import { UNCOMMITTED } from '../../protocol/diff-range.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { Diff } from '../../protocol/review.ts';
import type { Cursor, Run } from '../../protocol/screen.ts';
import { type Field, viewField } from '../dialogs/field.ts';
import type { Drawing } from '../dialogs/page.ts';
import { CURSOR, PageFrame } from '../dialogs/page-frame.ts';
import type { Regions } from '../draw/regions.ts';
import { BOLD, DIM, glyphsOf, type Span, spread, styled } from '../draw/spans.ts';
import type { Rect } from '../geometry.ts';
import { fit } from '../text.ts';
import type { Hint } from '../views/key-hints.tsx';
import { placeOf } from './comments.ts';
import { countsOf, describeNoChanges } from './labels.ts';
import { commitList, fileList } from './lists.ts';
import type { Review } from './review.ts';
import { fileHeader, linesOf } from './row-lines.ts';

/** From this width the lists stand beside the diff. Below it, one of them is above. */
const MIN_COLUMNS_FOR_SIDE = 120;
const MAX_SIDE_COLUMNS = 52;
const MIN_ROWS_FOR_LIST = 14;
const COMMENT_ROWS = 3;

export function commentBox({ columns }: Size): Size {
  return { columns: columns - 2, rows: COMMENT_ROWS };
}

export function drawReview(review: Review, screen: Rect, regions: Regions): Drawing {
  const frame = new PageFrame(screen, regions);
  const { body, layers } = frame;
  const { diff, failure, mode } = review;
  frame.chrome({ label: 'Review', title: titleOf(review), alert: alertOf(review) }, hintsOf(review));
  if (mode.kind === 'sheet') {
    frame.text({ ...body, rows: 2 }, [[], [[fit(mode.title, body.columns - 2), BOLD]]]);
    mode.scroll = frame.text({ ...body, y: body.y + 3, rows: body.rows - 3 }, mode.lines, mode.scroll);
    return { layers, cursor: null };
  }
  const footRows = mode.kind === 'comment' ? COMMENT_ROWS + 1 : Number(mode.kind === 'search' || !!review.search);
  const above = { ...body, rows: body.rows - footRows };
  if (diff) {
    drawRows(review, diff, frame, drawLists(review, diff, frame, above));
  } else {
    const lines = failure ? [failure.message, ...(failure.details ?? []), failure.hint] : ['Reading the changes…'];
    frame.text(above, [[], ...lines.map((line): Span[] => [[line]])]);
  }
  return { layers, cursor: drawFoot(review, frame, { ...body, y: above.y + above.rows, rows: footRows }) };
}

function titleOf({ diff, session, only }: Review): string {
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

function hintsOf({ mode, row, comments, search, selectedFrom }: Review): Hint[] {
  const hints = (...each: (string | false | undefined)[]): Hint[] =>
    each.flatMap((hint): Hint[] => (hint ? [hint.split(': ') as Hint] : []));
  if (mode.kind === 'comment') return hints('Ctrl+j: new line', 'Enter: done');
  if (mode.kind === 'search') return hints('Enter: done', 'Esc: cancel');
  if (mode.kind === 'sheet') return hints('j k: scroll', mode.onEnter && `Enter: ${mode.onEnter.verb}`, 'Esc: back');
  if (selectedFrom !== undefined) return hints('j k: select', 'c: comment on these lines', 'Esc: cancel');
  if (mode.kind !== 'diff') return hints('j k: choose', 'Enter: to the diff', 'Tab: next list', 'q: close', '?: keys');
  return hints(
    search && 'n N: match',
    ...(row?.kind === 'comment' ? ['c: edit', 'd: delete'] : ['c: comment']),
    comments.written.length > 0 && 's: send',
    ...['] [: file', 'm: merge', 'x: discard', 'Tab: lists', '/: search', '} {: hunk', 'e: editor', 'v: select'],
    ...['z: fold', '+ -: context', 'r: reload', 'q: close', '?: keys'],
  );
}

/** Returns the space that is left for the diff. */
function drawLists(review: Review, diff: Diff, frame: PageFrame, space: Rect): Rect {
  const { scopes, mode } = review;
  if (diff.files.length === 0 && scopes.length === 1) return space;
  if (space.columns < MIN_COLUMNS_FOR_SIDE) {
    const hasFocus = mode.kind === 'files' || mode.kind === 'commits';
    if (!hasFocus && frame.body.rows < MIN_ROWS_FOR_LIST) return space;
    const count = mode.kind === 'commits' ? scopes.length : diff.files.length;
    const rect = { ...space, rows: Math.min(count + 1, Math.floor(frame.body.rows / (hasFocus ? 2 : 4))) };
    frame.lines(rect, (mode.kind === 'commits' ? commitList : fileList)(review, diff, rect));
    return { ...space, y: space.y + rect.rows, rows: space.rows - rect.rows };
  }
  const columns = Math.min(MAX_SIDE_COLUMNS, Math.floor(space.columns / 4));
  const commitRows = scopes.length > 1 ? Math.min(scopes.length + 1, Math.ceil(space.rows / 3)) : 0;
  const files = { ...space, columns, rows: space.rows - commitRows };
  const commits = { ...files, y: space.y + files.rows, rows: commitRows };
  frame.lines(files, fileList(review, diff, files));
  frame.lines(commits, commitList(review, diff, commits));
  frame.lines({ ...space, x: space.x + columns, columns: 1 }, Array(space.rows).fill(glyphsOf([['│', DIM]])));
  return { ...space, x: space.x + columns + 1, columns: space.columns - columns - 1 };
}

function drawRows(review: Review, diff: Diff, frame: PageFrame, rect: Rect): void {
  const { rows, view, pan } = review;
  if (rows.length === 0) return void frame.text(rect, [[], [[describeNoChanges(diff)]]]);
  // A column is for the cursor, and a line for the name of a file whose start has scrolled off.
  review.size = { columns: rect.columns - 1, rows: rect.rows - 1 };
  view.settle();
  const { look, selection } = review;
  const margin = (isSelected: boolean): Run[] => glyphsOf([isSelected ? CURSOR : [' ']]);
  const top = rows[view.top];
  const lines = top?.file && top.kind !== 'file' ? [[...margin(false), ...fileHeader(top.file, look)]] : [];
  for (const [offset, row] of rows.slice(view.top, view.top + rect.rows).entries()) {
    if (lines.length >= rect.rows) break;
    const isSelected = view.top + offset >= selection[0] && view.top + offset <= selection[1];
    const skip = pan?.row === row && row === review.row ? pan.skip : 0;
    for (const line of linesOf(row, look, { isSelected, skip })) lines.push([...margin(isSelected), ...line]);
  }
  frame.lines(rect, lines);
}

/** The comment or the search that is being typed. Returns the cursor. */
function drawFoot({ mode, search, rows, view }: Review, frame: PageFrame, rect: Rect): Cursor | null {
  const typed = (field: Field, space: Rect): Cursor => {
    const { lines, cursor } = viewField(field, space.columns, space.rows);
    frame.lines(
      space,
      lines.map((line) => glyphsOf([[line]])),
    );
    return [space.x + cursor.x, space.y + cursor.y, 0];
  };
  if (mode.kind === 'comment') {
    const title: Span = [
      ` Comment on ${fit(placeOf(mode.comment), rect.columns - 14, 'start')} `,
      styled('blue', 'bold'),
    ];
    frame.lines(rect, [spread([title], [], rect.columns, ['─', DIM])]);
    return typed(mode.field, { x: rect.x + 1, y: rect.y + 1, ...commentBox(rect) });
  }
  const hits = search?.hitsIn(rows);
  const at = hits?.indexOf(view.cursor) ?? -1;
  const tally = hits ? ` ${at === -1 ? '' : `${at + 1} of `}${plural(hits.length, 'line')} ` : '';
  const text: Span = [mode.kind === 'search' ? '' : (search?.text ?? '')];
  frame.lines(rect, [
    spread([[' /', styled('cyan', 'bold')], text], [[hits?.length === 0 ? ' no match ' : tally, BOLD]], rect.columns),
  ]);
  return mode.kind === 'search' ? typed(mode.field, { ...rect, x: rect.x + 2, columns: rect.columns - 24 }) : null;
}
