import { stripVTControlCharacters } from 'node:util';
import { plural } from '../../base/text.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { Run } from '../../protocol/screen.ts';
import { describeCheck, describeSeconds, describeSize, describeStatus } from '../../protocol/task-reports.ts';
import type { Contender, Race } from '../../protocol/tasks.ts';
import type { Drawing } from '../dialogs/page.ts';
import { CURSOR, PageFrame, windowOf } from '../dialogs/page-frame.ts';
import type { Regions } from '../draw/regions.ts';
import { BOLD, DIM, glyphsOf, type Span, spread, styled } from '../draw/spans.ts';
import type { Rect } from '../geometry.ts';
import { linesOf } from '../review/row-lines.ts';
import type { Row } from '../review/rows.ts';
import { widthOf } from '../text.ts';
import type { Hint } from '../views/key-hints.tsx';
import type { RacePage } from './page.ts';

/** As many diffs stand side by side as can each have this much. */
const MIN_DIFF_COLUMNS = 58;
const LINE_NUMBER_DIGITS = 4;
const CHOSEN = styled(null, 'bold', 'inverse');
const CHECK_SIGNS: Record<string, Span> = { passed: ['✓ ', styled('green')], failed: ['✗ ', styled('red')] };
const NO_RACE = 'There is no race to compare. Start one in a shell: spinney race --prompt "…"';

export function drawRace(page: RacePage, screen: Rect, regions: Regions): Drawing {
  const frame = new PageFrame(screen, regions);
  const { body, layers } = frame;
  const { race, races, chosen } = page;
  const alert =
    race && races && races.length > 1 ? `${races.indexOf(race) + 1} of ${plural(races.length, 'race')}` : '';
  frame.chrome({ label: 'Race', title: race?.prompt.trim().split('\n')[0] ?? '', alert }, hintsOf(page));
  if (!race || !chosen) {
    frame.text(body, [[], [[races ? NO_RACE : 'Reading the races…']]]);
    return { layers, cursor: null };
  }
  const { contenders } = race;
  const current = contenders.indexOf(chosen);
  const table = tableOf(page, race).slice(...windowOf(contenders.length, current, Math.ceil(body.rows / 3)));
  frame.lines({ ...body, rows: table.length }, table);

  const below = { ...body, y: body.y + table.length, rows: body.rows - table.length };
  const fitting = Math.max(1, Math.floor(body.columns / MIN_DIFF_COLUMNS));
  const shown = contenders.slice(...windowOf(contenders.length, current, fitting));
  const width = Math.floor((body.columns + 1) / shown.length);
  shown.forEach((contender, index) => {
    const rect = { ...below, x: below.x + index * width, columns: width - 1 };
    frame.lines(rect, columnOf(page, race, contender, rect));
    if (index > 0) frame.lines({ ...rect, x: rect.x - 1, columns: 1 }, Array(rect.rows).fill(glyphsOf([['│', DIM]])));
  });
  return { layers, cursor: null };
}

function hintsOf({ race, races = [], showsOutput }: RacePage): Hint[] {
  if (!race) return [['q', 'close']];
  return [
    ['j k', 'choose'],
    ['o', showsOutput ? 'diff' : 'output'],
    ...(races.length > 1 ? [['Tab', 'next race'] satisfies Hint] : []),
    ['Space b', 'scroll'],
    ['v', 'review'],
    ['m', 'pick the winner'],
    ['q', 'close'],
  ];
}

function tableOf(page: RacePage, { contenders, checkCommand }: Race): Run[][] {
  const rows = contenders.map((contender): Span[] => {
    const { agent, seconds, check } = contender;
    const [sign, colour] = CHECK_SIGNS[check?.state ?? ''] ?? ['  '];
    return [
      [fullName(contender), contender === page.chosen ? CHOSEN : BOLD],
      [agent ?? ''],
      ...(checkCommand === null ? [] : [[sign + describeCheck(contender), colour] satisfies Span]),
      [sizeOf(page, contender)],
      [describeStatus(contender)],
      [seconds > 0 ? describeSeconds(seconds) : '', DIM],
    ];
  });
  const padding = ([text]: Span, column: number): Span => [
    ' '.repeat(Math.max(...rows.map((row) => widthOf(row[column]?.[0] ?? ''))) - widthOf(text) + 2),
  ];
  return rows.map((row, index) =>
    glyphsOf([
      contenders[index] === page.chosen ? CURSOR : [' '],
      ...row.flatMap((cell, column) => [cell, padding(cell, column)]),
    ]),
  );
}

/** As it is now, since a contender can be resumed. */
function sizeOf(page: RacePage, contender: Contender): string {
  const diff = page.changesOf(contender)?.diff;
  if (diff) return describeSize({ ...diff, files: diff.files.map(({ path }) => path) });
  return contender.kept && !page.sessionOf(contender) ? 'gone' : describeSize(contender);
}

function columnOf(page: RacePage, race: Race, contender: Contender, { columns, rows }: Rect): Run[][] {
  const content = page.showsOutput ? outputOf(race, contender) : diffOf(page, contender);
  const look = { columns, maxLines: Math.max(2, rows - 1), digits: LINE_NUMBER_DIGITS };
  const top = Math.max(0, Math.min(page.scroll.get(contender.name)?.top ?? 0, content.length - 1));
  const lines: Run[][] = [];
  let shown = 0;
  for (const row of content.slice(top, top + rows)) {
    if (lines.length >= rows - 1) break;
    lines.push(...linesOf(row, look));
    shown++;
  }
  page.scroll.set(contender.name, { top, shown });
  const more = `${top > 0 ? '↑' : ''}${top + shown < content.length ? '↓' : ''}`;
  const name: Span = [` ${fullName(contender)} `, contender === page.chosen ? CHOSEN : BOLD];
  return [spread([['─', DIM], name], more ? [[` ${more} more `, styled('cyan')]] : [], columns, ['─', DIM]), ...lines];
}

function prose(...lines: string[]): Row[] {
  return lines.map((text) => ({ kind: 'prose', text: ` ${text}` }));
}

function diffOf(page: RacePage, contender: Contender): Row[] {
  const { rows = [], failure, diff } = page.changesOf(contender) ?? {};
  const error = failure ?? contender.error;
  if (rows.length > 0) return rows;
  if (error) return prose(error.message, error.hint);
  if (contender.status === 'waiting') return prose('It has not started yet.');
  if (page.sessionOf(contender)) return prose(diff ? 'It has changed nothing so far.' : 'Reading the changes…');
  return prose(contender.kept ? 'It has been merged or discarded.' : 'It changed nothing. Press o for what it said.');
}

function outputOf({ checkCommand }: Race, { check, stdout, output, status }: Contender): Row[] {
  const section = (text: string, lines: string[]): Row[] => [
    { kind: 'note', text: ` ${text}` },
    ...prose(...lines, ''),
  ];
  const said = stripVTControlCharacters((status === 'succeeded' && stdout) || output).trimEnd();
  return [
    ...(check && check.state !== 'running' ? section(`$ ${checkCommand}`, check.output) : []),
    ...section(status === 'running' ? 'Its pane shows it at work.' : 'The agent said:', said.split(/\r?\n/)),
  ];
}
