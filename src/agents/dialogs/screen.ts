// What a program's screen says: the dialog that it ends in, or its last words.

import { dropRightWhile } from 'es-toolkit';
import { nonEmptyLines } from '../../base/text.ts';

export interface MenuOption {
  /** Unset in a menu that only the arrow keys move through. */
  number?: number;
  label: string;
  /** The menu's pointer is on it. */
  isCurrent: boolean;
}

export interface ScreenDialog {
  /** From its top, or the screen's, down to its menu. */
  body: string;
  /** All of it, with the menu and what is under that. */
  whole: string;
  question: string | null;
  /** Those in sight. */
  options: MenuOption[];
  /** Its top is in sight. */
  hasTop: boolean;
  /** It says that it has left lines out. */
  isCut: boolean;
  /** It fills the screen, so its start may have scrolled away. */
  mayBeCut: boolean;
  /** It is opencode's, where only colour shows the choice that Enter would take. */
  hidesPointer?: boolean;
}

/** How Claude Code, Gemini CLI and Codex begin a dialog. */
export const DIALOG_TOP = /^([─▔]{8,}|╭─+╮)$|^ *(Would you like to (run|make) |Question \d+\/)/m;
const LEFT_OUT = /[↑↓] \d+ more lines?|\[… \d+ lines?\]|\.\.\. .*\d+.* hidden/;
const NUMBERED = /^( *(?:([❯›●>])|[↑↓])? *)(\d{1,2})[.)] +(\S.*)$/;
const POINTED = /^( *[❯›] )(\S.*)$/;
const OPENS_QUESTION = /^(Do you (want|trust)|Would you like|Allow|Apply) /;
/** A menu with more lines than this under it is an old one. With no pointer, it has at most a prompt there. */
const FOOTER_LINES = { withPointer: 4, without: 1 };

/** Under a dialog that is too tall for its screen, agents leave up to so many rows blank. */
const SPARE_ROWS = 3;

interface Menu {
  options: MenuOption[];
  start: number;
  end: number;
}

function indentOf(line: string): number {
  return line.search(/\S/);
}

/** The last list that counts upwards in one column. Lines that are indented further carry on a label. */
function numberedMenu(lines: string[]): Menu | undefined {
  let menu: (Menu & { column: number }) | undefined;
  const width = Math.max(...lines.map(({ length }) => length));
  lines.forEach((line, at) => {
    const [, lead, pointer, digits, label = ''] = NUMBERED.exec(line) ?? [];
    const last = menu?.options.at(-1);
    const isNext = menu && nonEmptyLines(lines.slice(menu.end, at).join('\n')).length === 0;
    if (menu && last && at === menu.end && indentOf(line) > menu.column + 1) {
      // Only a path is broken in the middle, and then it fills its line.
      const above = lines[at - 1] ?? '';
      const isMidPath = /\/\S*$/.test(above) && above.length >= width - 1;
      last.label += `${isMidPath ? '' : ' '}${line.trim()}`;
      menu.end++;
    } else if (lead !== undefined) {
      const option = { number: Number(digits), label: label.replace(/ {2,}/g, ' '), isCurrent: !!pointer };
      if (!menu || !isNext || option.number !== (last?.number ?? 0) + 1)
        menu = { options: [], start: at, end: at, column: lead.length };
      menu.options.push(option);
      menu.end = at + 1;
    }
  });
  return menu;
}

/** The lines in one column around the last pointer. */
function pointedMenu(lines: string[]): Menu | undefined {
  const at = lines.findLastIndex((line) => POINTED.test(line));
  const column = POINTED.exec(lines[at] ?? '')?.[1]?.length;
  const isOption = (index: number): boolean => indentOf(lines[index] ?? '') === column;
  let [start, end] = [at, at + 1];
  while (isOption(start - 1)) start--;
  while (isOption(end)) end++;
  const options = lines
    .slice(start, end)
    .map((line, index) => ({ label: line.slice(column), isCurrent: start + index === at }));
  return options.length > 1 ? { options, start, end } : undefined;
}

function menuIn(lines: string[]): Menu | undefined {
  return [numberedMenu(lines), pointedMenu(lines)].find((menu) => {
    const footer = lines.slice(menu?.end).filter((line) => /\p{L}/u.test(line));
    const hasPointer = menu?.options.some(({ isCurrent }) => isCurrent);
    return menu && footer.length <= FOOTER_LINES[hasPointer ? 'withPointer' : 'without'];
  });
}

function questionIn(body: string[]): string | null {
  const lines = nonEmptyLines(body.join('\n')).map((line) => line.trim());
  const start = lines.findLastIndex((line) => OPENS_QUESTION.test(line));
  const wrapped = start === -1 ? undefined : /^[^?]*\?/.exec(lines.slice(start, start + 3).join(' '))?.[0];
  return (
    wrapped ??
    lines
      .findLast((line) => line.includes('?'))
      ?.replace(/(?<=\? )\p{Lu}[^?]*$/u, '')
      .trim() ??
    null
  );
}

function joined(lines: string[]): string {
  return lines
    .filter((line) => !/^([─▔]{8,}|[╭╰]─+[╮╯])$/.test(line))
    .join('\n')
    .replace(/^\n+|\n+$/g, '');
}

/** opencode draws a bar down the left of a dialog, and ends it with its keys. Its sidebar may show beside the last rows. */
const BARRED = /(?:^ *┃.*\n)*^ *┃.* enter (?:confirm|submit|toggle)\b.*(?=(?:\n *┃.*)?\s*(?![\s\S]))/m;
const BARRED_TOP = /^(△ Permission required|Questions)\b/;
/** Its choices for a permission lie in one row, and have no numbers. */
const ROW_OF_CHOICES = /^ *Allow once {2,}(\S.* {2,})?Reject\b/;

export function isRowOfChoices({ hidesPointer, options: [first] }: ScreenDialog): boolean {
  return !!hidesPointer && !!first && first.number === undefined;
}

function readBarred(dialog: string): ScreenDialog {
  const lines = dialog.split('\n').map((line) => line.replace(/^ *┃ {0,2}/, ''));
  const row = lines.findLastIndex((line) => ROW_OF_CHOICES.test(line));
  const menu = row === -1 ? menuIn(lines) : { start: row, options: [{ label: 'Allow once', isCurrent: false }] };
  const body = joined(lines.slice(0, menu?.start));
  const hasTop = BARRED_TOP.test(body);
  const options = menu?.options ?? [];
  return {
    body,
    whole: joined(lines),
    question: null,
    options,
    hasTop,
    isCut: false,
    mayBeCut: !hasTop,
    hidesPointer: true,
  };
}

/** Only the built-in agents are known to mark where a dialog begins. Any other may draw a rule in the middle of one. */
export function readDialog(screen: string, rows: number, marksTop: boolean): ScreenDialog {
  const barred = marksTop && BARRED.exec(screen);
  if (barred) return readBarred(barred[0]);
  const lines = screen.split('\n').map((line) => line.replace(/^ ?│(.*?) *│$|^ (?=[╭╰])/, '$1'));
  const menu = menuIn(lines);
  const top = lines.slice(0, menu?.start).findLastIndex((line) => marksTop && DIALOG_TOP.test(line));
  const body = lines.slice(Math.max(0, top), menu?.start);
  const whole = joined(lines.slice(Math.max(0, top)));
  const options = menu?.options ?? [];
  return {
    body: joined(body),
    whole,
    question: questionIn(body),
    options,
    hasTop: top >= 0,
    isCut: LEFT_OUT.test(whole),
    mayBeCut: top === -1 && lines.length >= rows - SPARE_ROWS,
  };
}

/** A spinner, a bullet that blinks or a menu's pointer. */
const MOVING_SIGN = /^ *([|/\\·*•●⏺❯›>◐-◓✢-✽⠀-⣿-](?= |$))? */gm;
/** Seconds count as a clock only at the end of a line: after a spinner, or in brackets. */
const CLOCK = /(?<=^ *[◐-◓✢-✽⠀-⣿] .*)\b[\d.]+s$|\b[\d.]+s(?=( [·•] [^()\n]*)?\)$)/gm;

/** A text less what changes while a program waits for the same answer. */
export function steadyPartOf(text: string): string {
  return text.replace(CLOCK, '').replace(MOVING_SIGN, '');
}

/** A text less the spaces and borders that depend on its pane's width. */
export function unwrapped(text: string): string {
  return text.replace(/[\s\u2500-\u259f]/g, '');
}

/** An input box begins with one of these, within so many lines of the screen's end. */
const INPUT_BOX = /^([─▄]{8,}|╭─+╮)$|^› /;
const INPUT_BOX_LINES = 10;
/** Blank rows, a status that is set to the right, and Copilot CLI's folder and branch. */
const ABOVE_THE_BOX = /^( {12}.*| \S.* \[⎇ .*)?$/;
/** How agents begin a message, or an error. */
const BULLET = /^([●⏺•✦■∷✕]| [●✗]) +/;

/** What stands above a program's input box, and the line there that says most. */
export function lastWordsOn(screen: string): { text: string; gist: string } {
  const all = screen.split('\n');
  const nearEnd = Math.max(0, all.length - INPUT_BOX_LINES);
  const starts = all.flatMap((line, at) => (at >= nearEnd && INPUT_BOX.test(line) ? at : []));
  // Codex marks earlier prompts as it does its box.
  const box = all[starts.at(-1) ?? -1]?.startsWith('›') ? starts.at(-1) : starts[0];
  const lines = box ? dropRightWhile(all.slice(0, box), (line) => ABOVE_THE_BOX.test(line)) : all;
  const worded = lines.filter((line) => /\p{L}/u.test(line) && !/^\S*[>$❯]$/.test(line));
  const bullet = box ? lines.findLastIndex((line) => BULLET.test(line)) : -1;
  // It goes on for as long as its lines are indented.
  const paragraph = /^.*(\n +\S.*)*/.exec(lines.slice(bullet).join('\n'))?.[0] ?? '';
  const gist = bullet === -1 ? (worded.at(-1) ?? '') : paragraph.replace(/\n +/g, ' ');
  return { text: lines.join('\n').replace(/^\n+|\s+$/g, ''), gist: gist.replace(BULLET, '').trim() };
}
