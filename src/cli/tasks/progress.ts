import { printable } from '../../base/text.ts';
import type { Client } from '../../client/client.ts';
import { fullName } from '../../protocol/hosts/names.ts';
import type { Contender, TaskReport } from '../../protocol/tasks/methods.ts';
import { describeCheck, describeSeconds, describeSize, describeStatus } from '../../protocol/tasks/reports.ts';
import { printProgress } from '../output.ts';

const CLEAR_LINE = '\r\x1b[K';
/** The terminal cuts off what does not fit, so that the line can always be drawn over. */
const [NO_WRAP, WRAP] = ['\x1b[?7l', '\x1b[?7h'];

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
