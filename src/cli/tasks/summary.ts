import { stripVTControlCharacters } from 'node:util';
import { countBy } from 'es-toolkit';
import { nonEmptyLines, printable } from '../../base/text.ts';
import { fullName, qualify } from '../../protocol/hosts/names.ts';
import type { TaskReport } from '../../protocol/tasks/methods.ts';
import { describeRefusals, describeSeconds, describeSize, describeStatus } from '../../protocol/tasks/reports.ts';
import { noteFailure, printError, printProgress } from '../output.ts';
import { formatTable } from '../table.ts';

const DEFAULT_COLUMNS = 120;
const MIN_LAST_LINE_CHARS = 12;

function lastLineOf({ status, stdout, output }: TaskReport): string {
  const text = stripVTControlCharacters((status === 'succeeded' && stdout) || output).replace(/\r(?!\n)/g, '\n');
  return printable(nonEmptyLines(text).at(-1)?.trim().replaceAll('\t', ' ') ?? '');
}

/** A row for each task, with `extra` columns after its name, and as much of its last line as fits. */
export function taskTable<T extends TaskReport>(tasks: T[], extra: Record<string, (task: T) => string> = {}): string[] {
  const cells = (task: T): string[] => [
    fullName(task),
    ...Object.values(extra).map((cell) => cell(task)),
    describeStatus(task),
    ...(task.id === null ? ['', ''] : [describeSeconds(task.seconds), changesOf(task)]),
  ];
  const rows = [['NAME', ...Object.keys(extra), 'RESULT', 'TIME', 'CHANGES'], ...tasks.map(cells)];
  const used = Math.max(...formatTable(rows).map(({ length }) => length)) + 2;
  const room = Math.max(MIN_LAST_LINE_CHARS, (process.stdout.columns || DEFAULT_COLUMNS) - used);
  const lastLines = ['LAST LINE', ...tasks.map(lastLineOf)].map((line) =>
    line.length > room ? `${[...line].slice(0, room - 1).join('')}…` : line,
  );
  return formatTable(rows.map((row, index) => [...row, lastLines[index] ?? '']));
}

function changesOf(task: TaskReport): string {
  return task.kept && task.files.length === 0 ? 'kept' : describeSize(task);
}

/** As in "3 succeeded, 1 failed, 2 skipped." */
export function countStatuses(tasks: TaskReport[]): string {
  const counts = Object.entries(countBy(tasks, ({ status }) => status));
  return `${counts.map(([status, count]) => `${count} ${status.replace('-', ' ')}`).join(', ')}.`;
}

/** Says what a task had to do without, unless its error does. */
export function printRefusals(task: TaskReport): void {
  if (task.refused.length > 0 && task.error?.code !== 'refused')
    printProgress(`${fullName(task)} was refused ${describeRefusals(task.refused)}.`);
}

/** Says what tasks were refused and why they could not start, and has the first failure decide the exit code. */
export function reportFailures(tasks: TaskReport[], isQuiet: boolean): void {
  if (!isQuiet) tasks.forEach(printRefusals);
  for (const { name, host, status, error } of tasks.filter(
    ({ status }) => status !== 'succeeded' && status !== 'skipped',
  )) {
    noteFailure(error ?? { code: status === 'timed-out' ? 'timeout' : 'failed' });
    if (!error || isQuiet) continue;
    const message = error.message.includes(name) ? error.message : `${qualify(host, name)}: ${error.message}`;
    printError({ ...error, message });
  }
  if (tasks.some(({ status }) => status === 'skipped')) noteFailure({ code: 'skipped' });
}
