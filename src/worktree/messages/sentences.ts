// Finds the user's own sentences in a prompt, among its markup, code and pasted output.

import { stripVTControlCharacters } from 'node:util';
import { namesSecret } from '../../protocol/secrets.ts';

const MAX_PROMPT_CHARS = 20_000;
const MAX_SENTENCES = 40;
/** A subject comes from the start of a sentence, so the rest need not be read. */
const MAX_SENTENCE_CHARS = 300;

const BLOCKS = [/^[ \t]*(```|~~~)[\s\S]*?(^[ \t]*\1|(?![\s\S]))/gm, /-----BEGIN[\s\S]*?(-----END.*|$)/g];
const PASTED_LINE = [
  /^( {4}|\t)\s*(?![-*] )\S/,
  /^\s*(at .*:\d|File "|Traceback |npm (ERR|error)|[$>+@{}<]( |@|\+|$)|--- |diff --git|\{")/,
  /^\W*(\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d|(ERROR|WARN|WARNING|INFO|DEBUG|FATAL|FAIL|FAILED|PASS)\b)/,
  /^\s*(Uncaught )?([\w.]*(Error|Exception)|error|fatal|panic|warning)(\[\w+\])?:/,
  /^\s*\S+:\d+:|[{}]\s*$|\);\s*$/,
];
/** Such a heading names a part of the prompt, and not its subject. */
const SECTION =
  /^(task|goal|context|background|instructions?|todo|problem|description|summary|request|objective)(:\s*|$)/i;
const LIST_OR_HEADING = /^\s*(#{1,6}|[-*•]|\d{1,2}[.)])\s+(\[[ x]\]\s+)?/;
const WRAPPED_LINE = /(?<=[^\n]{50}[\p{L},])\n(?=\p{Ll})/gu;
const SENTENCE_END = /(?<=[.!?;])(?<!\b(?:e\.g|i\.e|vs|etc)\.) |(?<=[。！？；])/;

function withoutMarkup(line: string): string {
  return line
    .replace(LIST_OR_HEADING, '')
    .replace(/^\s*<\/?[a-z][\w-]*>|<\/[a-z][\w-]*>\s*$|\[(Image|Pasted text) #\d[^\]]{0,30}\]|\*\*/g, '')
    .replace(/\[([^[\]]{1,100})\]\([^()\s]{1,500}\)/g, '$1')
    .replace(/(?<!\S)@(?=[\w.-]{1,50}(\/\S{0,100})?\.\w)/g, '')
    .replace(/\p{Extended_Pictographic}(?:\p{Emoji_Modifier}|\ufe0f|\u200d)*|[\u202a-\u202e\u2066-\u2069\u200b]/gu, '')
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .replaceAll('’', "'")
    .trim()
    .replace(SECTION, '');
}

/** `/fix-issue 12` says what to do by its name, and `/plan add a menu` by what follows. */
function withoutCommand(prompt: string): string {
  const [whole, name = '', rest = ''] = /^\/(?:[\w-]+:)?([\w-]+)(?: +(.*)|(?=\n|$))/.exec(prompt) ?? [];
  return whole ? `${rest}\n${name.replace(/[-_]/g, ' ')} ${rest}${prompt.slice(whole.length)}` : prompt;
}

function announcesSecret(line = ''): boolean {
  return /[:=]\s*$/.test(line) && line.split(/[\s:=]+/).some(namesSecret);
}

export function sentencesOf(prompt: string): string[] {
  const text = stripVTControlCharacters(prompt.slice(0, MAX_PROMPT_CHARS)).toWellFormed().replace(/\r\n?/g, '\n');
  const prose = BLOCKS.reduce((left, block) => left.replace(block, ''), withoutCommand(text.trim()));
  return prose
    .replace(WRAPPED_LINE, ' ')
    .split('\n')
    .map((line) => line.slice(0, 10 * MAX_SENTENCE_CHARS))
    .filter((line) => line.trim() !== '')
    .filter((_, at, lines) => !announcesSecret(lines[at - 1]))
    .filter((line) => !PASTED_LINE.some((pattern) => pattern.test(line)))
    .flatMap((line) => withoutMarkup(line).split(SENTENCE_END))
    .filter((sentence) => /[\p{L}\p{N}]/u.test(sentence))
    .slice(0, MAX_SENTENCES)
    .map((sentence) => sentence.slice(0, MAX_SENTENCE_CHARS));
}
