// Reads a changelog in Markdown, reStructuredText or plain text as a row of headings and entries.

import { basename } from 'node:path';
import { uniq } from 'es-toolkit';

const NAME =
  /^(change[-_]?log|changes|history|news|releases|release[-_]?notes)([-_.]v?\d[\d.x]*)?(\.(md|markdown|rst|txt))?$/i;

/** A bare name in small letters is more often a script, or Debian's, whose signature lines two sides cannot share. */
export function isChangelog(path: string): boolean {
  return NAME.test(basename(path)) && /[A-Z.]/.test(basename(path));
}

export interface Block {
  kind: 'heading' | 'bullet' | 'prose' | 'link';
  /** All its lines. */
  text: string;
  /** The blank lines before it. */
  gap: string;
  /** What it says, without what two writers may spell differently. */
  key: string;
  /** A block holds all that follows it and is deeper. */
  depth: number;
}

const BULLET = /^\s*([-*+•]|\d{1,3}[.)])\s/;
const HASHES = /^(#{1,6})\s+\S/;
const RULE = /^([=\-~^"'*+#_.])\1{2,}\s*$/;
const FENCE = /^\s*(```|~~~)/;
const LINK = /^\[([^\]]+)\]:\s/;
const PLAIN_RELEASE = /^\[?((version|release|changes in)\s+)?(v?\d+\.\d|\d{4}-\d\d-\d\d|unreleased\b)/i;
/** As in "Fixed:" or "**Fixed**". */
const LABEL = /^(\w[\w /&-]{0,30}:|\*\*[^*]+\*\*:?)\s*$/;
export const DEPTHS = { plainRelease: 20, label: 21, entry: 22 };

/** A release rewrites this one line, which is no edit of an entry. */
export const UNRELEASED_LINK = '[unreleased]:';

/** What holds for all versions of one changelog. */
export interface Dialect {
  hasHashes: boolean;
  /** The ways in which headings are underlined, the highest first. */
  rules: string[];
  /** With no bullets and no markup, nothing but a line's end shows where an entry ends. */
  isLineByLine: boolean;
}

function isBlank(line = ''): boolean {
  return line.trim() === '';
}

function indentOf(line: string): number {
  return line.search(/\S/);
}

function underlinedAt(lines: string[], at: number): { style: string; title: string; length: number } | undefined {
  // Few lines are rules, and this is asked of each.
  if (!RULE.test(lines[at] ?? '') && !RULE.test(lines[at + 1] ?? '')) return undefined;
  const [first = '', second = '', third = ''] = lines.slice(at, at + 3);
  if (RULE.test(first) && !isBlank(second) && third.trim() === first.trim())
    return { style: first.slice(0, 2), title: second, length: 3 };
  const isTitle = indentOf(first) === 0 && !BULLET.test(first) && !RULE.test(first) && !HASHES.test(first);
  return isTitle && RULE.test(second) ? { style: second.charAt(0), title: first, length: 2 } : undefined;
}

export function dialectOf(path: string, texts: string[]): Dialect {
  const lines = texts.join('\n').split('\n');
  const hasHashes = !/\.rst$/i.test(path) && lines.some((line) => HASHES.test(line));
  const found: string[] = [];
  for (let at = 0; at < lines.length; at++) {
    const heading = underlinedAt(lines, at);
    if (heading) found.push(heading.style);
    at += (heading?.length ?? 1) - 1;
  }
  const isMarkdown = hasHashes || /\.(md|markdown)$/i.test(path);
  const isLineByLine = !isMarkdown && !/\.rst$/i.test(path) && !lines.some((line) => BULLET.test(line));
  return { hasHashes, rules: isMarkdown ? ['=', '-'] : uniq(found), isLineByLine };
}

function headingAt(lines: string[], at: number, dialect: Dialect): [string, depth: number, length: number] | undefined {
  const line = lines[at] ?? '';
  const hashes = dialect.hasHashes && HASHES.exec(line)?.[1];
  if (hashes) return [line.slice(hashes.length), hashes.length, 1];
  const underlined = underlinedAt(lines, at);
  if (underlined && dialect.rules.includes(underlined.style))
    return [underlined.title, dialect.rules.indexOf(underlined.style) + 1, underlined.length];
  if (PLAIN_RELEASE.test(line) && !dialect.hasHashes && !LINK.test(line)) return [line, DEPTHS.plainRelease, 1];
  return LABEL.test(line) ? [line, DEPTHS.label, 1] : undefined;
}

/** The line after the last of the entry that starts here. */
function endOfEntry(lines: string[], start: number, dialect: Dialect): number {
  const opensFence = (line: string): boolean => FENCE.test(line) && !dialect.rules.includes(line.charAt(0));
  const first = lines[start] ?? '';
  let [end, isFenced] = [start + 1, opensFence(first)];
  for (let at = end; at < lines.length; at++) {
    const line = lines[at] ?? '';
    if (isBlank(line)) continue;
    const isNested = indentOf(line) > indentOf(first) && !BULLET.test(line);
    const startsAnother = dialect.isLineByLine || BULLET.test(line) || LINK.test(line) || headingAt(lines, at, dialect);
    if (!isFenced && !opensFence(line) && !isNested && (at > end || startsAnother)) break;
    if (opensFence(line)) isFenced = !isFenced;
    end = at + 1;
  }
  return end;
}

/** The blank lines at the end are in no block. */
export function readBlocks(changelog: string, dialect: Dialect): Block[] {
  const lines = changelog.split(/(?<=\n)/);
  const blocks: Block[] = [];
  /** How far the bullets are indented that a line could belong to. */
  let bullets: number[] = [];
  for (let at = 0, last = 0; at < lines.length; ) {
    const line = lines[at] ?? '';
    if (isBlank(line)) {
      at++;
      continue;
    }
    const heading = headingAt(lines, at, dialect);
    const end = heading ? at + heading[2] : endOfEntry(lines, at, dialect);
    const [gap, text] = [lines.slice(last, at).join(''), lines.slice(at, end).join('')];
    bullets = bullets.filter((indent) => !heading && indent < indentOf(line));
    if (heading) {
      const key = heading[0].replace(/[[\]]/g, '').trim().toLowerCase();
      blocks.push({ kind: 'heading', text, gap, key, depth: heading[1] });
    } else {
      const kind = LINK.test(line) ? 'link' : BULLET.test(line) || dialect.isLineByLine ? 'bullet' : 'prose';
      const key = text.toLowerCase().startsWith(UNRELEASED_LINK) ? UNRELEASED_LINK : text.replaceAll('\r', '');
      blocks.push({ kind, text, gap, key, depth: DEPTHS.entry + bullets.length });
      if (BULLET.test(line)) bullets.push(indentOf(line));
    }
    at = last = end;
  }
  return blocks;
}
