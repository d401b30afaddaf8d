import { newId } from '../../../base/ids.ts';
import type { Comment } from '../../../protocol/methods/review.ts';
import { type CommentRow, type LineRow, type Row, textOf } from './diff/rows.ts';

const MAX_QUOTED_LINES = 200;
const MAX_QUOTED_CHARS = 300;

function numberOf(row: LineRow): number {
  return row.sign === '-' ? row.old : row.new;
}

function quoteOf({ sign, text }: LineRow): string {
  return sign + text.slice(0, MAX_QUOTED_CHARS);
}

/** A new comment on these rows: on their lines, or without any on their file, or without one on the whole work. */
export function commentOn(rows: Row[]): Comment {
  const file = rows.findLast((row) => row.file)?.file;
  const lines = rows.filter((row): row is LineRow => row.kind === 'line' && row.file === file);
  const quote = lines.slice(0, MAX_QUOTED_LINES).map(quoteOf);
  return { id: newId(), path: file?.path ?? null, line: lines[0] ? numberOf(lines[0]) : null, quote, text: '' };
}

/** The longest run of the quoted lines, and of equals the nearest to where they were. */
function findQuote(lines: LineRow[], { quote, line }: Comment): LineRow[] {
  let best: LineRow[] = [];
  const distance = (row?: LineRow): number => (row ? Math.abs(numberOf(row) - (line ?? 0)) : Number.POSITIVE_INFINITY);
  lines.forEach((first, start) => {
    if (quoteOf(first) !== quote[0]) return;
    const run = lines.slice(start, start + quote.length);
    const differs = run.findIndex((row, index) => quoteOf(row) !== quote[index]);
    if (differs !== -1) run.length = differs;
    if ((run.length - best.length || distance(best[0]) - distance(first)) > 0) best = run;
  });
  return best;
}

/**
 * Puts each comment under the lines that it quotes, wherever those are now, with their present number. One that has
 * lost them goes under its file's name, or else to the top.
 */
export function withComments(rows: Row[], comments: Comment[]): Row[] {
  if (comments.length === 0) return rows;
  const headers = rows.filter((row) => row.kind === 'file');
  const under = new Map<Row | undefined, CommentRow[]>();
  for (const comment of comments) {
    const header = headers.find(
      ({ file }) => file.path === comment.path || (file.oldPath ?? file.path) === comment.path,
    );
    const lines = rows.filter((row): row is LineRow => row.kind === 'line' && row.file === header?.file);
    const run = findQuote(lines, comment);
    const isAdrift = header ? comment.line !== null && run.length === 0 : comment.path !== null;
    if (run[0]) Object.assign(comment, { path: run[0].file.path, line: numberOf(run[0]) });
    const anchor = run.at(-1) ?? header;
    under.set(anchor, [...(under.get(anchor) ?? []), { kind: 'comment', file: header?.file, comment, isAdrift }]);
  }
  const placed: Row[] = under.get(undefined) ?? [];
  for (const row of rows) placed.push(row, ...(under.get(row) ?? []));
  return placed;
}

/** Where the cursor was, in terms that outlast a refresh. */
export interface Bookmark {
  path?: string;
  kind: Row['kind'];
  text: string;
  line: number;
}

export function bookmarkAt(rows: Row[], index: number): Bookmark | undefined {
  const row = rows[index];
  return row && { path: row.file?.path, kind: row.kind, text: textOf(row), line: lineNear(rows, index) };
}

/** The line of the new file that a row is about. */
export function lineNear(rows: Row[], index: number): number {
  const step = rows[index]?.kind === 'comment' && rows[index - 1]?.kind !== 'file' ? -1 : 1;
  for (let at = index; rows[at] && rows[at]?.file === rows[index]?.file; at += step) {
    const row = rows[at];
    if (row?.kind === 'line') return Math.max(1, row.new);
  }
  return 1;
}

/** The same row if it is still there, else the nearest line of its file. */
export function findBookmark(rows: Row[], { path, kind, text, line }: Bookmark): number | undefined {
  let best: { index: number; isSame: boolean; distance: number } | undefined;
  rows.forEach((row, index) => {
    if (row.file?.path !== path) return;
    const isSame = row.kind === kind && textOf(row) === text;
    const distance = row.kind === 'line' ? Math.abs(row.new - line) : Number.MAX_SAFE_INTEGER;
    if (!best || (isSame === best.isSame ? distance < best.distance : isSame)) best = { index, isSame, distance };
  });
  return best?.index;
}
