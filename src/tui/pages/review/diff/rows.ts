import { shortId } from '../../../../base/text.ts';
import type { Comment, Commit, Diff, FileChange } from '../../../../protocol/review/methods.ts';
import { describeLeftOut, notesOn } from './labels.ts';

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

export function numberOf(row: LineRow): number {
  return row.sign === '-' ? row.old : row.new;
}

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
