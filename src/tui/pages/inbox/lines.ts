// An item as lines of cells. Nothing here is cut: what is too wide wraps, and what is too long scrolls.

import { revealed } from '../../../base/text.ts';
import type { FileEdit, InboxItem, Part } from '../../../protocol/methods/inbox.ts';
import type { FileChange } from '../../../protocol/methods/review.ts';
import type { Run } from '../../../protocol/screen.ts';
import type { Style } from '../../../terminal/cells/sgr.ts';
import {
  BOLD,
  DIM,
  glyphsOf,
  MAX_PROSE_COLUMNS,
  prose,
  runsIn,
  type Span,
  styled,
} from '../../../terminal/cells/spans.ts';
import { fit, widthOf } from '../../../terminal/cells/text.ts';
import { ACCENTED } from '../../widgets/state-look.ts';
import type { Colours } from '../review/diff/code-spans.ts';
import { linesOf } from '../review/diff/row-lines.ts';
import { digitsFor, rowsOf, titleOf } from '../review/diff/rows.ts';

/** A longer diff stays plain, since it is coloured all at once. */
const MAX_COLOURED_ROWS = 1500;
/** What a file's heading needs beside its path. */
const HEADING_COLUMNS = 22;
const CODE = styled('cyan');
const PLAIN_FILE = '100644';

/** A gutter tells a line that wraps from one that ends, which in a command makes all the difference. */
function codeLines(text: string, columns: number, lead: Span, style?: Style): Run[][] {
  return revealed(text)
    .split('\n')
    .flatMap((line, number) =>
      prose([[[line, style]]], columns - 2).map((runs, index) => {
        const gutter: Span = index > 0 ? ['↪ ', DIM] : number === 0 ? lead : ['  '];
        return [...glyphsOf([gutter]), ...runs];
      }),
    );
}

function markdownSpans(line: string): Span[] {
  if (/^#{1,6} /.test(line)) return [[line.replace(/^#+ /, ''), BOLD]];
  return line.split(/(`[^`]+`|\*\*[^*]+\*\*)/).map((piece, index): Span => {
    if (index % 2 === 0) return [piece];
    return piece.startsWith('`') ? [piece.slice(1, -1), CODE] : [piece.slice(2, -2), BOLD];
  });
}

function proseLines(text: string, columns: number): Run[][] {
  let isFenced = false;
  return text.split(/\r?\n/).flatMap((line) => {
    const isFence = /^\s*```\w*\s*$/.test(line);
    if (isFence) isFenced = !isFenced;
    if (isFence) return [];
    return isFenced
      ? runsIn([[`  ${line}`, CODE]], columns)
      : prose([markdownSpans(line)], Math.min(columns, MAX_PROSE_COLUMNS));
  });
}

function diffLines({ path, oldPath, status, patch }: FileEdit, columns: number, colours: Colours): Run[][] {
  const count = (sign: string): number => patch.split(`\n${sign}`).length - 1;
  const modes = { oldMode: status === 'added' ? null : PLAIN_FILE, newMode: status === 'deleted' ? null : PLAIN_FILE };
  const counts = { added: count('+'), removed: count('-'), omitted: null, bytes: null };
  const file: FileChange = {
    path: revealed(path),
    oldPath,
    status,
    patch: revealed(patch),
    version: '',
    ...modes,
    ...counts,
  };
  const rows = rowsOf({ files: [file], leftOut: [] });
  const syntax = rows.length <= MAX_COLOURED_ROWS ? colours.syntax : undefined;
  for (const row of rows) if (row.kind === 'line') syntax?.colour(row);
  const look = { ...colours, syntax, columns, maxLines: Number.POSITIVE_INFINITY, digits: digitsFor(rows) };
  const title = titleOf(file);
  const wholeTitle = widthOf(title) + HEADING_COLUMNS > columns ? runsIn([[title, DIM]], columns) : [];
  return rows.flatMap((row) => [...linesOf(row, look), ...(row.kind === 'file' ? wholeTitle : [])]);
}

function partLines(part: Part, columns: number, colours: Colours): Run[][] {
  if (part.kind === 'edit') return diffLines(part, columns, colours);
  if (part.kind === 'command') return codeLines(part.text, columns, ['$ ', ACCENTED], BOLD);
  if (part.kind === 'code') return codeLines(part.text, columns, ['  ']);
  if (part.kind === 'prose') return proseLines(part.text, columns);
  const lines = part.text.split('\n');
  if (part.kind === 'fact')
    return prose(
      lines.map((line) => [[revealed(line), DIM]]),
      columns,
    );
  return lines.flatMap((line) => runsIn([[line]], columns - 2).map((runs) => [...glyphsOf([['│ ', DIM]]), ...runs]));
}

export function bodyLines(parts: Part[], columns: number, colours: Colours): Run[][] {
  return parts.flatMap((part, index) => [...(index > 0 ? [[]] : []), ...partLines(part, columns, colours)]);
}

/** What stays in sight under the body. If that would take more than `rows`, each choice gets one line. */
export function choiceLines(
  { note, question, choices }: InboxItem,
  isLive: boolean,
  columns: number,
  rows: number,
): Run[][] {
  const above = prose(
    [...(note ? [[[note, styled('yellow')] as Span]] : []), ...(question ? [[[question, BOLD] as Span]] : [])],
    columns,
  );
  const listed = (labelOf: (label: string) => string): Run[][] =>
    choices.flatMap(({ key, label }) => {
      const lead: Span[] = [
        [key, isLive ? ACCENTED : DIM],
        [isLive ? ' › ' : '   ', DIM],
      ];
      const indent = key.length + 3;
      return prose([[[labelOf(label)]]], columns - indent).map((runs, index) => [
        ...glyphsOf(index === 0 ? lead : [[' '.repeat(indent)]]),
        ...runs,
      ]);
    });
  const whole = [...above, ...listed((label) => label)];
  return whole.length <= rows ? whole : [...above, ...listed((label) => fit(label, columns - 5))];
}
