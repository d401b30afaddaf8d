import stringWidth from 'string-width';
import type { ErrorReport } from '../base/errors.ts';
import { printable } from '../base/text.ts';
import { isWebLink } from '../protocol/screen.ts';

const EXIT_CODES: Record<string, number> = {
  usage: 2,
  'bad-swarm': 2,
  conflict: 3,
  'check-failed': 4,
  'target-failing': 4,
  timeout: 124,
  interrupted: 130,
};

function write(stream: NodeJS.WriteStream, lines: string[]): void {
  if (lines.length > 0) stream.write(`${lines.map(printable).join('\n')}\n`);
}

export function printLines(...lines: string[]): void {
  write(process.stdout, lines);
}

/** On a terminal, each line's link is put on the last place where its text stands. */
export function printLinked(lines: string[], links: ({ text: string; address: string } | null)[]): void {
  const linked = lines.map(printable).map((line, index) => {
    const { text = '', address = '' } = links[index] ?? {};
    const at = line.lastIndexOf(text);
    if (!process.stdout.isTTY || process.env.TERM === 'dumb' || at === -1 || !isWebLink(address)) return line;
    return `${line.slice(0, at)}\x1b]8;;${address}\x1b\\${text}\x1b]8;;\x1b\\${line.slice(at + text.length)}`;
  });
  process.stdout.write(`${linked.join('\n')}\n`);
}

export function printProgress(...lines: string[]): void {
  write(process.stderr, lines);
}

export function printWarning(text: string, ...more: string[]): void {
  printProgress(`spinney: warning: ${text}`, ...more);
}

export function printNotice({ level, text }: { level: string; text: string }): void {
  (level === 'warning' ? printWarning : printProgress)(text);
}

/** For a pane's text, which the emulator has already cleared of control characters. */
export function printScreen(text: string): void {
  if (text !== '') process.stdout.write(`${text}\n`);
}

export function printJson(value: unknown): void {
  // JSON leaves these raw, and some terminals obey them.
  const escaped = (character: string): string => `\\u00${character.charCodeAt(0).toString(16)}`;
  // Some parsers refuse the lone surrogates that stand for a name's stray bytes.
  const wellFormed = (_: string, each: unknown): unknown => (typeof each === 'string' ? each.toWellFormed() : each);
  process.stdout.write(`${JSON.stringify(value, wellFormed, 2).replace(/[\x7f-\x9f]/g, escaped)}\n`);
}

/** The first failure decides the exit code. */
export function noteFailure({ code }: Pick<ErrorReport, 'code'>): void {
  process.exitCode ||= EXIT_CODES[code] ?? 1;
}

export function printError(error: ErrorReport): void {
  noteFailure(error);
  printProgress(`spinney: ${error.message}`, ...(error.details ?? []).map((line) => `    ${line}`), error.hint);
}

export function formatTable(rows: string[][]): string[] {
  const widths = rows[0]?.map((_, column) => Math.max(...rows.map((row) => stringWidth(row[column] ?? '')))) ?? [];
  const pad = (cell: string, column: number): string => cell + ' '.repeat((widths[column] ?? 0) - stringWidth(cell));
  return rows.map((row) => row.map(pad).join('  ').trimEnd());
}
