import { upperFirst } from 'es-toolkit';
import { plural, shortId } from '../../../../base/text.ts';
import { fullName } from '../../../../protocol/host-names.ts';
import type { Comment, Commit, Diff, FileChange, LeftOut } from '../../../../protocol/methods/review.ts';
import { type Span, styled } from '../../../../terminal/cells/spans.ts';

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
  block?: Block;
}

export interface CommentRow {
  kind: 'comment';
  file?: FileChange;
  comment: Comment;
  /** The lines that it was about are no longer in the diff. */
  isAdrift: boolean;
}

/** What the cursor can stand on. */
export type Row =
  | { kind: 'file'; file: FileChange; text: string }
  | { kind: 'hunk'; file: FileChange; text: string }
  | { kind: 'note' | 'prose'; file?: FileChange; text: string }
  | LineRow
  | CommentRow;

export function textOf(row: Row): string {
  return row.kind === 'comment' ? row.comment.text : row.text;
}

/** With `commit`, its message comes first. */
export function rowsOf({ files, leftOut }: Diff, commit?: Commit): Row[] {
  const rows: Row[] = describeLeftOut(leftOut).map((text) => ({ kind: 'note', text }));
  if (commit) {
    const { id, author, time, subject, body } = commit;
    rows.push({ kind: 'note', text: `${shortId(id)} by ${author}, ${time.slice(0, 16).replace('T', ' ')}` });
    for (const text of [subject, ...(body ? ['', ...body.split('\n')] : []), '']) rows.push({ kind: 'prose', text });
  }
  for (const file of files) {
    rows.push({ kind: 'file', file, text: file.path });
    for (const text of notesOn(file)) rows.push({ kind: 'note', file, text });
    addHunks(rows, file);
  }
  return rows;
}

function addHunks(rows: Row[], file: FileChange): void {
  let [old, fresh] = [0, 0];
  let block: Block | undefined;
  for (const line of file.patch?.split('\n') ?? []) {
    const sign = line[0];
    if (sign === '@') {
      const [, from, to] = /^@@ -(\d+)\S* \+(\d+)/.exec(line) ?? [];
      [old, fresh, block] = [Number(from), Number(to), undefined];
      rows.push({ kind: 'hunk', file, text: line });
    } else if (sign === '\\') {
      // A link's text never ends in one.
      if ((file.newMode ?? file.oldMode) !== '120000') rows.push({ kind: 'note', file, text: 'No newline at the end' });
    } else if (sign === ' ' || sign === '+' || sign === '-') {
      block = sign === ' ' ? undefined : (block ?? { removed: [], added: [] });
      const row: LineRow = { kind: 'line', file, sign, text: line.slice(1), old, new: fresh, block };
      block?.[sign === '+' ? 'added' : 'removed'].push(row);
      rows.push(row);
      if (sign !== '+') old++;
      if (sign !== '-') fresh++;
    }
  }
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
  return `${fullName(diff)} has changed nothing${diff.target ? ` since it left ${diff.target}` : ''}.`;
}
