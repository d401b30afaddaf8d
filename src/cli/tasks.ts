// What `run`, `swarm` and `race` share: stopping tasks, showing their progress, and summing them up.
import { constants } from 'node:os';
import { stripVTControlCharacters } from 'node:util';
import { nonEmptyLines, printable } from '../base/text.ts';
import type { Client } from '../client/client.ts';
import { fullName, qualify } from '../protocol/host-names.ts';
import type { Contender, TaskReport } from '../protocol/methods/tasks.ts';
import {
  describeCheck,
  describeRefusals,
  describeSeconds,
  describeSize,
  describeStatus,
} from '../protocol/task-reports.ts';
import { formatTable, noteFailure, printError, printProgress } from './output.ts';

const SIGNALS = ['SIGINT', 'SIGTERM'] as const;
const CLEAR_LINE = '\r\x1b[K';
/** The terminal cuts off what does not fit, so that the line can always be drawn over. */
const [NO_WRAP, WRAP] = ['\x1b[?7l', '\x1b[?7h'];
const DEFAULT_COLUMNS = 120;
const MIN_LAST_LINE_CHARS = 12;

/** `signalCode` is what a shell reports for the signal that stopped the tasks, if one did. */
export type Stoppable<T> = { result: T; signalCode?: number };

/**
 * Waits for tasks, and has a signal stop them. The answer still comes, and says what was kept; a second signal does
 * not wait for it. If the terminal merely closes, they go on.
 */
export async function stoppable<T>(client: Client, hosts: (string | null)[], tasks: Promise<T>): Promise<Stoppable<T>> {
  let signalCode: number | undefined;
  const stopListening = (): void => {
    for (const name of SIGNALS) process.off(name, stop);
  };
  const stop = (signal: NodeJS.Signals): void => {
    signalCode = 128 + constants.signals[signal];
    // A call, so that it reaches a host whose link is down just now.
    for (const host of hosts) client.call('stopTasks', {}, { host }).catch(() => {});
    stopListening();
  };
  for (const name of SIGNALS) process.on(name, stop);
  const result = await tasks.finally(stopListening);
  return { result, signalCode };
}

type Report = TaskReport | Contender;

function isBusy(report: Report): boolean {
  return report.status === 'running' || ('check' in report && report.check?.state === 'running');
}

function describeEnd(report: Report): string {
  const { id, seconds, error } = report;
  const name = fullName(report);
  if (id === null) return error?.code === 'skipped' ? error.message : `${name} did not start.`;
  const check = 'check' in report && report.check ? `, ${describeCheck(report)}` : '';
  return `${name} ${describeStatus(report)} after ${describeSeconds(seconds)}: ${describeSize(report)}${check}`;
}

/** Prints a line as each task ends. A terminal also gets a last line that stays up to date, and a log gets the starts. */
export async function withProgress<T>(client: Client, work: () => Promise<T>): Promise<T> {
  const { stderr, env } = process;
  const isLive = stderr.isTTY && env.TERM !== 'dumb';
  const reports = new Map<string, Report>();
  const erase = (): boolean => isLive && stderr.write(CLEAR_LINE);
  const show = (report: Report): void => {
    const all = [...reports.set(fullName(report), report).values()];
    const busy = all.filter(isBusy).map((each) => `${fullName(each)}${each.status === 'running' ? '' : ' (checking)'}`);
    const done = `[${all.filter((each) => each.status !== 'waiting').length - busy.length}/${all.length}]`;
    erase();
    if (report.status !== 'waiting' && !isBusy(report)) printProgress(`${done} ${describeEnd(report)}`);
    else if (report.status === 'running' && !isLive) printProgress(`${done} ${fullName(report)} started`);
    if (isLive && busy.length > 0) stderr.write(`${NO_WRAP}${done} running: ${printable(busy.join(', '))}${WRAP}`);
  };
  // As after `2>&1 | head`: the results, and a merge, are still wanted.
  stderr.on('error', () => {});
  client.on('taskProgress', show).prependListener('notice', erase).prependListener('hostProgress', erase);
  return work().finally(erase);
}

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

/** Says what a task had to do without, unless its error does. */
export function printRefusals(task: TaskReport): void {
  if (task.refused.length > 0 && task.error?.code !== 'refused')
    printProgress(`${fullName(task)} was refused ${describeRefusals(task.refused)}.`);
}

/** Says what tasks were refused and why they could not start, and has the first failure decide the exit code. */
export function reportFailures(tasks: TaskReport[], isQuiet: boolean): void {
  if (!isQuiet) tasks.forEach(printRefusals);
  for (const { name, host, status, error } of tasks) {
    if (status === 'succeeded' || status === 'skipped') continue;
    noteFailure(error ?? { code: status === 'timed-out' ? 'timeout' : 'failed' });
    if (!error || isQuiet) continue;
    const message = error.message.includes(name) ? error.message : `${qualify(host, name)}: ${error.message}`;
    printError({ ...error, message });
  }
  if (tasks.some(({ status }) => status === 'skipped')) noteFailure({ code: 'skipped' });
}
