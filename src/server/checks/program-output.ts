import { stripVTControlCharacters } from 'node:util';
import { printable } from '../../base/text.ts';

/** Only the end of a chatty program's output is kept. */
const MAX_CHARS = 100_000;
const MAX_LINE_CHARS = 1000;

/** What programs printed. It comes out as plain lines, so that neither a terminal nor an agent obeys any of it. */
export class ProgramOutput {
  private text = '';

  add(text: string): void {
    this.text += text;
    if (this.text.length > 2 * MAX_CHARS) this.text = this.text.slice(-MAX_CHARS);
  }

  lines(maxChars = MAX_CHARS): string[] {
    const text = stripVTControlCharacters(this.text.slice(-maxChars)).trimEnd();
    return text === '' ? [] : text.split('\n').map(asShown);
  }
}

/** A progress bar draws over its own line, and only its last state counts. */
function asShown(line: string): string {
  const last = line.split('\r').findLast((part) => part !== '') ?? '';
  return printable(last.slice(0, MAX_LINE_CHARS).replaceAll('\t', '    '));
}
