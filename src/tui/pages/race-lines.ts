import { stripVTControlCharacters } from 'node:util';
import type { ErrorReport } from '../../base/errors.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { Diff } from '../../protocol/methods/review.ts';
import type { Contender, Race } from '../../protocol/methods/tasks.ts';
import type { Run } from '../../protocol/screen.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { describeCheck, describeSeconds, describeSize, describeStatus } from '../../protocol/task-reports.ts';
import { BOLD, CHOSEN, DIM, glyphsOf, ruled, type Span, styled } from '../../terminal/cells/spans.ts';
import { widthOf } from '../../terminal/cells/text.ts';
import { cursorIf } from '../widgets/cells.tsx';
import type { DrawnRows } from './review/diff/drawn-rows.ts';
import type { Row } from './review/diff/rows.ts';
import type { ScrolledRows } from './review/diff/scrolled-rows.ts';

const CHECK_SIGNS: Record<string, Span> = { passed: ['✓ ', styled('green')], failed: ['✗ ', styled('red')] };

export interface Changes {
  diff: Diff;
  rows: Row[];
  drawn: DrawnRows;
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

/** One contender's diff or output, under a heading. */
export function columnLines(column: ScrolledRows, entry: Entry, isChosen: boolean, columns: number): Run[][] {
  const { top, lastTop } = column;
  const more = `${top > 0 ? '↑' : ''}${top < lastTop ? '↓' : ''}`;
  const title: Span = [` ${fullName(entry.contender)} `, isChosen ? CHOSEN : BOLD];
  const heading = ruled([['─', DIM], title], more ? [[` ${more} more `, styled('cyan')]] : [], columns);
  return [heading, ...column.lines(entry.changes?.drawn)];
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
