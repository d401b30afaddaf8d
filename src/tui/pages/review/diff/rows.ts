import { compact, upperFirst } from 'es-toolkit';
import { plural } from '../../../../base/text.ts';
import type { ShownThread } from '../../../../protocol/forge.ts';
import { fullName } from '../../../../protocol/host-names.ts';
import type { Comment, Diff, FileChange, LeftOut } from '../../../../protocol/methods/review.ts';
import { type Span, styled } from '../../../../terminal/cells/spans.ts';
import type { ThreadPart } from '../../../pull-request/thread-parts.ts';

const MIN_DIGITS = 3;

/** Removed lines, and the added ones that directly follow them. */
export interface Block {
  removed: LineRow[];
  added: LineRow[];
}

export interface LineRow {
  kind: 'line';
  file: FileChange;
  sign: ' ' | '+' | '-';
  text: string;
  /** On the side where the line is not, these give the place where it would be. */
  old: number;
  new: number;
  hunk: HunkRow;
  block?: Block;
}

export interface HunkRow {
  kind: 'hunk';
  file: FileChange;
  text: string;
  /** Its place among its file's hunks. */
  index: number;
  lines: LineRow[];
}

export type Side = 'old' | 'new';

/** Two lines side by side. One that did not change is on both sides. */
export interface PairRow extends Partial<Record<Side, LineRow>> {
  kind: 'pair';
  file: FileChange;
}

export interface CommentRow {
  kind: 'comment';
  file?: FileChange;
  comment: Comment;
  /** The lines that it was about are no longer in the diff. */
  isAdrift: boolean;
  /** Set if it is under a pair. */
  side?: Side;
}

/** A thread takes several rows, so that one of any length can be read. */
export interface ThreadRow extends ThreadPart {
  kind: 'thread';
  file?: FileChange;
  thread: ShownThread;
  /** Its place among its thread's rows. */
  index: number;
  /** The line that it stands under, if any. */
  line?: LineRow;
  /** Set if it is under a pair. */
  side?: Side;
}

/** What the cursor can stand on. */
export type Row =
  | { kind: 'file'; file: FileChange; text: string }
  | { kind: 'note' | 'prose'; file?: FileChange; text: string }
  | HunkRow
  | LineRow
  | PairRow
  | CommentRow
  | ThreadRow;

export function textOf(row: Row): string {
  if (row.kind === 'pair') return `${row.old?.text ?? ''}\n${row.new?.text ?? ''}`;
  return row.kind === 'comment' ? row.comment.text : row.text;
}

/** The lines of code in a row, the old one first. */
export function linesIn(row: Row): LineRow[] {
  if (row.kind === 'pair') return compact([row.old, row.new]);
  return row.kind === 'line' ? [row] : [];
}

/** A row's line on that side, or else its only one. */
export function lineOn(row: Row | undefined, side: Side): LineRow | undefined {
  if (row?.kind === 'pair') return row[side] ?? row.new ?? row.old;
  return row?.kind === 'line' ? row : undefined;
}

/** `opening` is what to say before the first file. */
export function rowsOf({ files, leftOut }: Pick<Diff, 'files' | 'leftOut'>, opening: Row[] = []): Row[] {
  const rows: Row[] = [...describeLeftOut(leftOut).map((text): Row => ({ kind: 'note', text })), ...opening];
  for (const file of files) {
    rows.push({ kind: 'file', file, text: file.path });
    for (const text of notesOn(file)) rows.push({ kind: 'note', file, text });
    addHunks(rows, file);
  }
  return rows;
}

function addHunks(rows: Row[], file: FileChange): void {
  let [old, fresh] = [0, 0];
  let hunk: HunkRow | undefined;
  let block: Block | undefined;
  for (const line of file.patch?.split('\n') ?? []) {
    const sign = line[0];
    if (sign === '@') {
      const [, from, to] = /^@@ -(\d+)\S* \+(\d+)/.exec(line) ?? [];
      [old, fresh, block] = [Number(from), Number(to), undefined];
      hunk = { kind: 'hunk', file, text: line, index: hunk ? hunk.index + 1 : 0, lines: [] };
      rows.push(hunk);
    } else if (sign === '\\') {
      // A link's text never ends in one.
      if ((file.newMode ?? file.oldMode) !== '120000') rows.push({ kind: 'note', file, text: 'No newline at the end' });
    } else if (hunk && (sign === ' ' || sign === '+' || sign === '-')) {
      block = sign === ' ' ? undefined : (block ?? { removed: [], added: [] });
      const row: LineRow = { kind: 'line', file, sign, text: line.slice(1), old, new: fresh, hunk, block };
      block?.[sign === '+' ? 'added' : 'removed'].push(row);
      hunk.lines.push(row);
      rows.push(row);
      if (sign !== '+') old++;
      if (sign !== '-') fresh++;
    }
  }
}

/** A hunk as its file's patch has it. */
export function patchOf({ file, index }: HunkRow): string {
  return file.patch?.split(/(?<=\n)(?=@@ )/)[index] ?? '';
}

/** Room for the largest line number. */
export function digitsFor(rows: Row[]): number {
  let largest = 0;
  for (const row of rows) if (row.kind === 'line') largest = Math.max(largest, row.old, row.new);
  return Math.max(MIN_DIGITS, `${largest}`.length);
}

const LETTERS: Record<FileChange['status'], Span> = {
  added: ['A', styled('green', 'bold')],
  deleted: ['D', styled('red', 'bold')],
  modified: ['M', styled('yellow', 'bold')],
  renamed: ['R', styled('magenta', 'bold')],
};
const MAX_LEFT_OUT = 20;
const KINDS: Record<string, string> = {
  '100644': 'file',
  '100755': 'executable file',
  '120000': 'symbolic link',
  '160000': 'submodule',
};

export function letterOf({ status }: FileChange): Span {
  return LETTERS[status];
}

export function titleOf({ path, oldPath }: FileChange): string {
  return oldPath === null ? path : `${oldPath} → ${path}`;
}

/** Each with a space before it. */
export function countsOf(change: Pick<FileChange, 'added' | 'removed'> & Partial<FileChange>): Span[] {
  const { added, removed, omitted } = change;
  const counts: Span[] = [];
  if (added > 0) counts.push([` +${added}`, styled('green')]);
  if (removed > 0) counts.push([` −${removed}`, styled('red')]);
  return counts.length === 0 && omitted ? [[omitted === 'binary' ? ' binary' : ' large']] : counts;
}

function sizeOf(bytes: number): string {
  if (bytes < 1024) return plural(bytes, 'byte');
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)} KB` : `${(bytes / 1024 ** 2).toFixed(1)} MB`;
}

/** What a file's lines do not say. */
function notesOn({ status, oldMode, newMode, omitted, bytes, patch }: FileChange): string[] {
  const notes: string[] = [];
  const [was, is] = [oldMode, newMode].map((mode) => mode && (KINDS[mode] ?? mode));
  const kind = is ?? was;
  if (was && is && was !== is) notes.push(`Mode changed: ${was} → ${is}`);
  else if (kind !== 'file') notes.push(upperFirst(kind ?? ''));
  if (omitted) {
    const sizes = bytes ? [was && sizeOf(bytes.old), is && sizeOf(bytes.new)].filter(Boolean).join(' → ') : '';
    notes.push([omitted === 'binary' ? 'Binary' : 'Too large to show', sizes].filter(Boolean).join(': '));
  }
  if (patch === '' && status !== 'modified') notes.push(status === 'renamed' ? 'Its content is unchanged' : 'Empty');
  return notes;
}

export function describeLeftOut(leftOut: LeftOut[]): string[] {
  const lines = leftOut.slice(0, MAX_LEFT_OUT).map(({ path, reason }) => `Left out: ${path} is ${reason}.`);
  return leftOut.length > MAX_LEFT_OUT ? [...lines, `Left out: ${leftOut.length - MAX_LEFT_OUT} more.`] : lines;
}

export function describeNoChanges(diff: Diff): string {
  const { turn, reviewedAt, target } = diff;
  if (turn) return `${fullName(diff)} changed nothing in turn ${turn.number}.`;
  if (reviewedAt) return `${fullName(diff)} has changed nothing since you sent your comments.`;
  return `${fullName(diff)} has changed nothing${target ? ` since it left ${target}` : ''}.`;
}
