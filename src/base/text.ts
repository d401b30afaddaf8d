const CONTROL = /[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;
const CONTROL_PICTURES = 0x2400;
const INVISIBLE = /[\p{Cf}\p{Default_Ignorable_Code_Point}\u2800]/gu;
const SUMMARY_CHARS = 200;

/** Makes control characters visible, so that a name or a path can never act as an escape sequence. */
export function printable(text: string): string {
  return text.replace(CONTROL, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x20 ? String.fromCharCode(CONTROL_PICTURES + code) : '\ufffd';
  });
}

/** Puts a sign in place of each invisible formatting character, which could make one command look like another. */
export function revealed(text: string): string {
  return text.replace(/\p{Cf}/gu, '\ufffd');
}

export function expandTabs(text: string): string {
  return text.replaceAll('\t', '    ');
}

/** A line of a program's output. A progress bar draws over its own line, and only its last state counts. */
export function printableOutput(line: string, maxChars: number): string {
  const last = line.split('\r').findLast(Boolean) ?? '';
  return printable(expandTabs(last.slice(0, maxChars)));
}

/** Prepares someone else's text for a prompt, so that it says nothing that the user cannot see and attaches no file. */
export function asOthersText(text: string): string {
  const lines = text
    .toWellFormed()
    .replace(INVISIBLE, '')
    .split(/\r\n|[\r\n\u2028\u2029]/);
  const shown = lines.map((line) => printable(expandTabs(line)).trimEnd()).join('\n');
  // Blank space could push a part of it out of sight. Agents read the file that follows an @.
  return shown
    .replace(/\n{3,}/g, '\n\n')
    .replace(/(\p{Zs}{60})\p{Zs}+/gu, '$1')
    .replace(/(?<!\\)@/g, '\\@');
}

/** A text on one line, with an ellipsis if that is not all of it. */
export function oneLine(text: string, maxChars = SUMMARY_CHARS): string {
  const line = text.trim().replace(/\s+/g, ' ');
  return (line.length > maxChars ? `${line.slice(0, maxChars - 1)}…` : line).toWellFormed();
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** As in "a, b and c". */
export function listed(words: string[]): string {
  return words.length < 2 ? words.join('') : `${words.slice(0, -1).join(', ')} and ${words.at(-1)}`;
}

export function nonEmptyLines(text: string): string[] {
  return text.split(/\r?\n/).filter((line) => line.trim() !== '');
}

/** What is left of a text however it is wrapped, framed or marked up. */
export function lettersOf(text: string): string {
  return text.replace(/[^\p{L}\p{N}]/gu, '');
}

export function shortId(commit: string): string {
  return commit.slice(0, 7);
}

/** At most `max` lines, the last of which counts those left out. */
export function abridged(lines: string[], max: number): string[] {
  return lines.length <= max ? lines : [...lines.slice(0, max - 1), `… and ${lines.length - max + 1} more`];
}

/** Quotes a word for a shell, if it needs that. */
export function shellWord(text: string): string {
  return /^[\w./+@:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
