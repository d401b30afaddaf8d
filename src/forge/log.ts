import { stripVTControlCharacters } from 'node:util';
import { printableOutput } from '../base/text.ts';

const MAX_LINES = 200;
const MAX_LINE_CHARS = 500;

/** The end of a job's log, as plain lines. */
export function logTail(log: string): string {
  const lines = log.trimEnd().split('\n').slice(-MAX_LINES);
  return lines.map((line) => printableOutput(stripVTControlCharacters(line), MAX_LINE_CHARS)).join('\n');
}
