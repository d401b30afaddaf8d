import { plural, printable, shortId } from '../base/text.ts';
import type { Diff } from '../protocol/methods/review.ts';
import { PLAIN, sequenceFor } from '../terminal/cells/sgr.ts';
import { BOLD, DIM, type Span, styled } from '../terminal/cells/spans.ts';
import { widthOf } from '../terminal/cells/text.ts';
import { codeSpans, signStyle, visibleText } from '../tui/pages/review/diff/code-spans.ts';
import { hunkSpans } from '../tui/pages/review/diff/row-lines.ts';
import {
  countsOf,
  describeLeftOut,
  letterOf,
  type Row,
  rowsOf,
  textOf,
  titleOf,
} from '../tui/pages/review/diff/rows.ts';
import { Syntax } from '../tui/pages/review/diff/syntax/syntax.ts';

/** No one reads further than this as it scrolls by, and colouring words is most of the work. */
const MAX_COLOURED_ROWS = 10_000;
const MAX_ALIGNED_COLUMNS = 60;

function lineOf(spans: Span[], withColour: boolean): string {
  const parts = spans.map(([text, style = PLAIN]) => {
    const safe = text.split('\t').map(printable).join('\t');
    return withColour && style !== PLAIN ? `${sequenceFor(style)}${safe}\x1b[m` : safe;
  });
  return parts.join('');
}

/** Without `syntax`, a line is all in the colour of its sign. */
function spansOf(row: Row, syntax?: Syntax): Span[] {
  if (row.kind === 'file')
    return [['━━ ', DIM], letterOf(row.file), [` ${titleOf(row.file)}`, BOLD], ...countsOf(row.file)];
  if (row.kind === 'hunk') return hunkSpans(row);
  if (row.kind !== 'line') return [[textOf(row), styled('magenta')]];
  syntax?.colour(row);
  const [text, style] = [visibleText(row), signStyle(row)];
  return [[row.sign, style], ...(syntax ? codeSpans(row, [0, text.length], { syntax }) : [[text, style] as Span])];
}

/** A diff for a person to read. The only escape sequences in it are our own. */
export async function formatDiff(diff: Diff, withColour: boolean): Promise<string> {
  const syntax = withColour ? new Syntax() : undefined;
  await syntax?.load();
  const lines = rowsOf(diff).map((row, index) => {
    const line = lineOf(spansOf(row, index < MAX_COLOURED_ROWS ? syntax : undefined), withColour);
    return row.kind === 'file' && index > 0 ? `\n${line}` : line;
  });
  return lines.join('\n');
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
