import { upperFirst } from 'es-toolkit';
import { plural } from '../../../base/text.ts';
import type { Size } from '../../../protocol/api.ts';
import { describeCheckpoint } from '../../../protocol/describe/checkpoints.ts';
import { describeTime } from '../../../protocol/describe/time.ts';
import type { FileChange } from '../../../protocol/methods/review.ts';
import type { Run } from '../../../protocol/screen.ts';
import { taskOf } from '../../../protocol/sessions.ts';
import { PLAIN } from '../../../terminal/cells/sgr.ts';
import { BOLD, DIM, glyphsOf, prose, ruled, type Span, spread, styled } from '../../../terminal/cells/spans.ts';
import { fit, widthOf } from '../../../terminal/cells/text.ts';
import { cursorIf } from '../../widgets/cells.tsx';
import { countsOf, letterOf } from '../review/diff/rows.ts';
import { type Moment, nameOf } from './moments.ts';

/** A narrower list leaves the time to the heading. */
const MIN_COLUMNS_FOR_TIME = 56;
const WORKING = styled('green');

/** Each kind has its own, so that colour is never the only sign. */
function markOf({ saved, dropped, turn }: Moment): Span {
  if (!saved) return ['◌', WORKING];
  if (dropped) return ['×', DIM];
  return turn === null ? ['·'] : ['●', styled('blue')];
}

function sizeOf({ saved, dropped }: Moment): Span[] {
  if (!saved) return [[' working', WORKING]];
  if (dropped) return [[' dropped', DIM]];
  const counts = countsOf(saved);
  // A binary file or a mode has no lines.
  const size: Span[] = counts.length > 0 || saved.files === 0 ? counts : [[` ${plural(saved.files, 'file')}`]];
  return saved.leftOut.length > 0 ? [[' !', styled('yellow', 'bold')], ...size] : size;
}

/** `digits` is the room for a turn's number. */
export function listRow(moment: Moment, isChosen: boolean, columns: number, digits: number): Run[] {
  const { turn, prompt, dropped, time } = moment;
  const when: Span[] = columns >= MIN_COLUMNS_FOR_TIME ? [[`  ${describeTime(time)}`, DIM]] : [];
  const right: Span[] = [...sizeOf(moment), ...when, [' ']];
  const number = `${turn ?? ''}`.padStart(digits);
  const lead: Span[] = [cursorIf(isChosen), markOf(moment), [` ${number} `, dropped ? DIM : BOLD]];
  const room = columns - widthOf([...lead, ...right].map(([text]) => text).join('')) - 1;
  const quiet = dropped || !prompt ? DIM : PLAIN;
  const text = fit(describeCheckpoint(moment).slice(0, 4 * columns), room);
  return spread([...lead, [text, isChosen ? BOLD : quiet]], right, columns);
}

export function sideHeading(title: string, columns: number): Run[] {
  return ruled(
    [
      ['─', DIM],
      [` ${title} `, BOLD],
    ],
    [],
    columns,
  );
}

/** As many as fit under a heading, the last line counting any others. */
export function fileLines(files: FileChange[], { columns, rows }: Size): Run[][] {
  const shown = files.slice(0, files.length < rows ? rows : rows - 2).map((file) => {
    const right: Span[] = [...countsOf(file), [' ']];
    const room = columns - 4 - widthOf(right.map(([text]) => text).join(''));
    return spread([[' '], letterOf(file), [` ${fit(file.path, room, 'start')}`]], right, columns);
  });
  const more = files.length > shown.length ? [glyphsOf([[` … and ${files.length - shown.length} more`, DIM]])] : [];
  return [sideHeading('Files', columns), ...shown, ...more];
}

/** What stands above a diff: a heading, and as much of the prompt as fits in `promptRows`. */
export function headingOf(moment: Moment, columns: number, promptRows: number): Run[][] {
  const { saved, dropped, time, prompt } = moment;
  const state = saved ? dropped && 'dropped' : 'under way';
  const details = [describeTime(time), state].flatMap((text) => (text ? `· ${text} ` : []));
  const left: Span[] = [
    ['─', DIM],
    [` ${upperFirst(nameOf(moment))} `, BOLD],
    [details.join(''), DIM],
  ];
  const size: Span[] = saved?.files ? [[` ${plural(saved.files, 'file')}`], ...countsOf(saved), [' ']] : [];
  const room = columns - 3;
  const lines = prose([[[taskOf(prompt ?? '').slice(0, 2 * room * (promptRows + 1))]]], room - 1);
  const quoted = lines.slice(0, prompt ? promptRows : 0).map((line, index) => {
    const isCut = index === promptRows - 1 && lines.length > promptRows;
    return [...glyphsOf([[' ┃ ', styled('blue')]]), ...line, ...glyphsOf([[isCut ? '…' : '', DIM]])];
  });
  return [ruled(left, size, columns), ...quoted];
}
