// Reads a prompt as a list of tasks, as people write one in notes, an issue or a chat.
import { compact, last, partition } from 'es-toolkit';
import { CONTEXT_LEAD } from '../../protocol/sessions.ts';

/** A longer text is not read at every key. */
const MAX_LIST_CHARS = 500_000;
const TAB = '    ';
/** So that " 9." and "10." are of one level. */
const INDENT_SLACK = 1;

// Escaped, since the UI never draws them: three more kinds of bullet and two dashes; an empty box, and two ticked ones.
const BULLET = '[-*+•\\u25e6\\u25aa\\u2023\\u2013\\u2014]';
const BOX = '(?:\\[[ xX]?\\]|[\\u2610-\\u2612])';
const NUMBER = '\\(?\\d{1,4}[.)]|\\(?[a-z]\\)';
const MARKER = new RegExp(
  `^(?<indent> *)(?:(?:(?<number>${NUMBER})|${BULLET})(?:\\s+|$)|(?=${BOX}\\s))(?<box>${BOX}(?:\\s+|$))?`,
);
const TICKED = /[xX\u2611\u2612]/;
const FENCE = /^\s*(```|~~~)/;
/** As in "## Backend" or "Backend:". */
const HEADING = /^#+\s|:\s*$/;

interface Item {
  /** Without its marker. */
  text: string;
  /** As it was written. */
  source: string;
  isTicked: boolean;
}

interface Section {
  lead: string;
  items: Item[];
}

export interface TaskList {
  /** Each item's own words, and its prompt, which has the text around the list too. */
  tasks: { text: string; prompt: string }[];
  /** How many items are done already, and so are no tasks. */
  ticked: number;
  /** It has bullets, numbers or checkboxes. Otherwise each line or paragraph is an item. */
  hasMarkers: boolean;
  /** Some text around the items goes to each. */
  hasContext: boolean;
  /** The text without its first `count` tasks. */
  without(count: number): string;
}

const isBlank = (line = ''): boolean => line.trim() === '';
const indentOf = (line: string): number => line.search(/[^ ]|$/);
const paragraphs = (...parts: string[]): string => compact(parts.map((part) => part.trim())).join('\n\n');

/** The item comes first, since a session is named and listed by the start of its prompt. */
function promptFor(item: string, context: string): string {
  return context ? paragraphs(item, CONTEXT_LEAD, context) : item;
}

function itemOf([first = '', ...more]: string[]): Item {
  const marker = MARKER.exec(first);
  const width = marker?.[0].length ?? 0;
  const text = [first.slice(width), ...more.map((line) => line.slice(Math.min(width, indentOf(line))))].join('\n');
  const source = [first, ...more].join('\n').trimEnd();
  return { text: text.trim(), source, isTicked: TICKED.test(marker?.groups?.box ?? '') };
}

/** The items at the outermost level, under the text that leads up to them. What is nested or wrapped stays with its item. */
function markedSections(lines: string[]): Section[] {
  const sections = [{ lead: [] as string[], items: [] as string[][] }];
  let level: { indent: number; isNumbered: boolean } | undefined;
  let isFenced = false;
  for (const [at, line] of lines.entries()) {
    const section = sections[sections.length - 1] as (typeof sections)[0];
    const item = last(section.items);
    const marker = isFenced ? undefined : MARKER.exec(line)?.groups;
    const isOuter = !isFenced && !isBlank(line) && indentOf(line) <= (level?.indent ?? 0) + INDENT_SLACK;
    const isHeading = (): boolean => HEADING.test(line) && MARKER.test(lines[at + 1] || (lines[at + 2] ?? ''));
    if (marker && (!item || (isOuter && !!marker.number === level?.isNumbered))) {
      if (!item) level = { indent: indentOf(line), isNumbered: !!marker.number };
      section.items.push([line]);
    } else if (item && isOuter && !marker && !FENCE.test(line) && (isBlank(lines[at - 1]) || isHeading())) {
      sections.push({ lead: [line], items: [] });
    } else {
      (item ?? section.lead).push(line);
    }
    if (FENCE.test(line)) isFenced = !isFenced;
  }
  return sections.map(({ lead, items }) => ({ lead: lead.join('\n').trim(), items: items.map(itemOf) }));
}

function plainSections(text: string): Section[] {
  const [, lead = '', body = ''] = /^(?:(.*:)[ ]*\n)?([\s\S]*)/.exec(text.trim()) ?? [];
  const hasParagraphs = /\n *\n/.test(body.trim());
  const parts = body.split(hasParagraphs ? /\n *\n/ : '\n');
  const itemFor = (part: string): Item => ({
    text: part.trim(),
    source: hasParagraphs ? `${part}\n` : part,
    isTicked: false,
  });
  return [{ lead, items: parts.map(itemFor) }];
}

/** Undefined unless it has at least two tasks. */
export function listIn(given: string): TaskList | undefined {
  if (given.length > MAX_LIST_CHARS || !/[\r\n]/.test(given)) return undefined;
  const text = given
    .replace(/^\ufeff/, '')
    .replace(/\r\n?/g, '\n')
    .replace(/^[ \t\u00a0]+/gm, (indent) => indent.replaceAll('\t', TAB).replaceAll('\u00a0', ' '));
  const marked = markedSections(text.split('\n'));
  const hasMarkers = marked.some(({ items }) => items.length > 0);
  const [sections, [closing]] = partition(hasMarkers ? marked : plainSections(text), ({ items }) => items.length > 0);
  const [first, second] = sections;
  if (!first) return undefined;
  // Where each part has a heading, the first one's is its own too. What comes before that is for all.
  const cut = second && HEADING.test(second.lead) ? first.lead.lastIndexOf('\n') + 1 : first.lead.length;
  const [opening, ending] = [first.lead.slice(0, cut), closing?.lead ?? ''];
  first.lead = first.lead.slice(cut);

  const all = sections.flatMap(({ lead, items }) => items.map((item) => ({ item, lead })));
  const open = all.filter(({ item }) => !item.isTicked && item.text !== '');
  const tasks = open.map(({ item: { text }, lead }) => ({
    text,
    prompt: promptFor(text, paragraphs(opening, lead, ending)),
  }));
  if (tasks.length < 2) return undefined;
  const without = (count: number): string => {
    if (count >= tasks.length - 1) return tasks[count]?.prompt ?? '';
    const gone = new Set(open.slice(0, count).map(({ item }) => item));
    const parts = sections.flatMap(({ lead, items }) => {
      const left = items.filter((item) => !gone.has(item)).map(({ source }) => source);
      return left.length > 0 ? compact([lead, ...left]).join('\n') : [];
    });
    return compact([opening.trim(), ...parts, ending]).join('\n\n');
  };
  const ticked = all.filter(({ item }) => item.isTicked).length;
  return { tasks, ticked, hasMarkers, hasContext: tasks.some(({ text, prompt }) => text !== prompt), without };
}
