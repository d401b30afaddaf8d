import { plural, printable, shortId } from '../base/text.ts';
import type { Diff } from '../protocol/methods/review.ts';
import { PLAIN, sequenceFor } from '../terminal/cells/sgr.ts';
import { BOLD, DIM, type Span, styled } from '../terminal/cells/spans.ts';
import { widthOf } from '../terminal/cells/text.ts';
import { changedWords } from '../tui/pages/review/diff/changed-words.ts';
import { hunkSpans, LINE_STYLES, marked, visibleText } from '../tui/pages/review/diff/row-lines.ts';
import {
  countsOf,
  describeLeftOut,
  letterOf,
  type Row,
  rowsOf,
  textOf,
  titleOf,
} from '../tui/pages/review/diff/rows.ts';

/** No one reads further than this as it scrolls by, and marking words is most of the work. */
const MAX_MARKED_ROWS = 10_000;
const MAX_ALIGNED_COLUMNS = 60;

function lineOf(spans: Span[], withColour: boolean): string {
  const parts = spans.map(([text, style = PLAIN]) => {
    const safe = text.split('\t').map(printable).join('\t');
    return withColour && style !== PLAIN ? `${sequenceFor(style)}${safe}\x1b[m` : safe;
  });
  return parts.join('');
}

function spansOf(row: Row, index: number): Span[] {
  if (row.kind === 'file')
    return [['━━ ', DIM], letterOf(row.file), [` ${titleOf(row.file)}`, BOLD], ...countsOf(row.file)];
  if (row.kind === 'hunk') return hunkSpans(row);
  if (row.kind !== 'line') return [[textOf(row), styled('magenta')]];
  const words = index < MAX_MARKED_ROWS ? changedWords(row) : [];
  return [[row.sign, LINE_STYLES[row.sign]], ...marked(visibleText(row, words), LINE_STYLES[row.sign], words, [])];
}

/** A diff for a person to read. The only escape sequences in it are our own. */
export function formatDiff(diff: Diff, withColour: boolean): string {
  return rowsOf(diff)
    .map((row, index) => `${row.kind === 'file' && index > 0 ? '\n' : ''}${lineOf(spansOf(row, index), withColour)}`)
    .join('\n');
}

export function formatStat(diff: Diff, withColour: boolean): string {
  const { files, commits, leftOut } = diff;
  const titles = files.map((file) => printable(titleOf(file)));
  const widest = titles.reduce((most, title) => Math.max(most, widthOf(title)), 0);
  const width = Math.min(MAX_ALIGNED_COLUMNS, widest);
  const lines: Span[][] = [
    ...files.map((file, index): Span[] => {
      const [title = '', counts] = [titles[index], countsOf(file)];
      const gap = counts.length > 0 ? ' '.repeat(Math.max(0, width - widthOf(title)) + 1) : '';
      return [letterOf(file), [` ${title}${gap}`], ...counts];
    }),
    [[plural(files.length, 'file'), BOLD], ...countsOf(diff)],
    ...describeLeftOut(leftOut).map((line): Span[] => [[line]]),
    ...(commits.length > 0 ? [[]] : []),
    ...commits.map(({ id, subject }): Span[] => [[shortId(id), styled('yellow')], [` ${subject}`]]),
  ];
  return lines.map((spans) => lineOf(spans, withColour)).join('\n');
}
