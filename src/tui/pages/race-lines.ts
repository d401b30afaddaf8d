import { stripVTControlCharacters } from 'node:util';
import type { ErrorReport } from '../../base/errors.ts';
import type { Size } from '../../protocol/api.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { Diff } from '../../protocol/methods/review.ts';
import type { Contender, Race } from '../../protocol/methods/tasks.ts';
import type { Run } from '../../protocol/screen.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { describeCheck, describeSeconds, describeSize, describeStatus } from '../../protocol/task-reports.ts';
import { BOLD, CHOSEN, DIM, glyphsOf, ruled, type Span, styled } from '../../terminal/cells/spans.ts';
import { widthOf } from '../../terminal/cells/text.ts';
import { cursorIf } from '../widgets/cells.tsx';
import { linesOf } from './review/diff/row-lines.ts';
import type { Row } from './review/diff/rows.ts';
import { fitting } from './review/diff/viewport.ts';

const LINE_NUMBER_DIGITS = 4;
const CHECK_SIGNS: Record<string, Span> = { passed: ['✓ ', styled('green')], failed: ['✗ ', styled('red')] };

export interface Changes {
  diff: Diff;
  rows: Row[];
}

/** A contender as it is now. */
export interface Entry {
  contender: Contender;
  /** Undefined if it has no worktree. */
  session?: SessionInfo;
  changes?: Changes;
  /** Why its changes could not be read. */
  error?: ErrorReport;
}

export function tableOf({ checkCommand }: Race, entries: Entry[], chosen: Entry): Run[][] {
  const rows = entries.map((entry): Span[] => {
    const { contender } = entry;
    const { agent, seconds, check } = contender;
    const [sign, colour] = CHECK_SIGNS[check?.state ?? ''] ?? ['  '];
    return [
      [fullName(contender), entry === chosen ? CHOSEN : BOLD],
      [agent ?? ''],
      ...(checkCommand === null ? [] : [[sign + describeCheck(contender), colour] satisfies Span]),
      [sizeOf(entry)],
      [describeStatus(contender)],
      [seconds > 0 ? describeSeconds(seconds) : '', DIM],
    ];
  });
  const padding = ([text]: Span, column: number): Span => [
    ' '.repeat(Math.max(...rows.map((row) => widthOf(row[column]?.[0] ?? ''))) - widthOf(text) + 2),
  ];
  return rows.map((row, index) =>
    glyphsOf([cursorIf(entries[index] === chosen), ...row.flatMap((cell, column) => [cell, padding(cell, column)])]),
  );
}

/** As it is now, since a contender can be resumed. */
function sizeOf({ contender, session, changes }: Entry): string {
  if (changes) return describeSize({ ...changes.diff, files: changes.diff.files.map(({ path }) => path) });
  return contender.kept && !session ? 'gone' : describeSize(contender);
}

/** One contender's diff or output, under a heading. Only the rows near the screen and near the end are measured. */
export class Column {
  readonly top: number;
  /** The `top` that brings the last row into sight. */
  readonly lastTop: number;
  /** How many rows are in sight. */
  readonly shown: number;

  constructor(
    private readonly content: Row[],
    private readonly size: Size,
    top = 0,
  ) {
    const count = content.length;
    const rowsFrom = (start: number, step: number): number =>
      Math.max(1, fitting({ count, heightOf: (index) => this.linesAt(index).length }, start, step, size.rows - 1));
    this.lastTop = Math.max(0, count - rowsFrom(count - 1, -1));
    this.top = Math.min(top, this.lastTop);
    this.shown = rowsFrom(this.top, 1);
  }

  lines(name: string, isChosen: boolean): Run[][] {
    const { top, lastTop, shown, size } = this;
    const more = `${top > 0 ? '↑' : ''}${top < lastTop ? '↓' : ''}`;
    const title: Span = [` ${name} `, isChosen ? CHOSEN : BOLD];
    const heading = ruled([['─', DIM], title], more ? [[` ${more} more `, styled('cyan')]] : [], size.columns);
    // The last may show only in part.
    return [heading, ...Array.from({ length: shown + 1 }, (_, offset) => this.linesAt(top + offset)).flat()];
  }

  private linesAt(index: number): Run[][] {
    const row = this.content[index];
    const { columns, rows } = this.size;
    return row ? linesOf(row, { columns, maxLines: Math.max(2, rows - 1), digits: LINE_NUMBER_DIGITS }) : [];
  }
}

function proseRows(...lines: string[]): Row[] {
  return lines.map((text) => ({ kind: 'prose', text: ` ${text}` }));
}

export function diffOf({ contender, session, changes, ...entry }: Entry): Row[] {
  const error = entry.error ?? contender.error;
  if (changes?.rows.length) return changes.rows;
  if (error) return proseRows(error.message, error.hint);
  if (contender.status === 'waiting') return proseRows('It has not started yet.');
  if (session) return proseRows(changes ? 'It has changed nothing so far.' : 'Reading the changes…');
  if (contender.kept) return proseRows('It has been merged or discarded.');
  return proseRows('It changed nothing. Press o for what it said.');
}

export function outputOf({ checkCommand }: Race, { check, stdout, output, status }: Contender): Row[] {
  const section = (text: string, lines: string[]): Row[] => [
    { kind: 'note', text: ` ${text}` },
    ...proseRows(...lines, ''),
  ];
  const said = stripVTControlCharacters((status === 'succeeded' && stdout) || output).trimEnd();
  return [
    ...(check && check.state !== 'running' ? section(`$ ${checkCommand}`, check.output) : []),
    ...section(status === 'running' ? 'Its pane shows it at work.' : 'The agent said:', said.split(/\r?\n/)),
  ];
}
