import { stripVTControlCharacters } from 'node:util';
import { printable } from '../base/text.ts';

const MAX_LINES = 200;
const MAX_LINE_CHARS = 500;

/** The end of a job's log, as plain lines. */
export function logTail(log: string): string {
  return log.trimEnd().split('\n').slice(-MAX_LINES).map(asShown).join('\n');
}

/** A progress bar draws over its own line, and only its last state counts. */
function asShown(line: string): string {
  const last = stripVTControlCharacters(line).split('\r').findLast(Boolean) ?? '';
  return printable(last.slice(0, MAX_LINE_CHARS).replaceAll('\t', '    '));
}
