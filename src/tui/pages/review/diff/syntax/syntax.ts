import type { FileChange } from '../../../../../protocol/methods/review.ts';
import type { LineRow } from '../rows.ts';
import { type Token, type TokenLine, tokenLinesIn } from './tokens.ts';

/** A longer line is generated or minified, and stays plain. */
const MAX_CHARS = 1000;
/** How many lines are coloured at a time, from the one that is wanted. */
const LINES_AHEAD = 64;
/** How far back to look for a line that is known to begin outside any string or comment. */
const MAX_LINES_BACK = 300;
/** Without one, it starts about this far back, by when a wrong guess has usually righted itself. */
const LEAD_LINES = 60;
/** Each holds up the screen for a moment. */
const MAX_TIMEOUTS = 3;

let library: typeof import('./highlight.ts') | undefined;

/** Until this is done, and if it fails, no line has tokens. */
export async function loadSyntax(): Promise<void> {
  library ??= await import('./highlight.ts').catch(() => undefined);
}

/** A hunk as it was, or as it is. */
interface HunkSide {
  rows: LineRow[];
  known: (TokenLine | undefined)[];
}

/** Where to start colouring, for the line at `index` to come out right. */
function startFor({ rows, known }: HunkSide, index: number): number {
  for (let at = index; at >= index - MAX_LINES_BACK; at--) if (at === 0 || known[at - 1]?.isOpen === false) return at;
  // What follows a blank line and is not indented most likely begins a declaration.
  for (let at = index - LEAD_LINES; at > index - MAX_LINES_BACK; at--)
    if (rows[at - 1]?.text.trim() === '' && /^\w/.test(rows[at]?.text ?? '')) return at;
  return index - LEAD_LINES;
}

/** What opens the comment or the docstring that these lines seem to begin in. A hunk often does. */
function openingBefore(lines: string[], language: string): string {
  if (language !== 'python') return /^\s+\*(\s|\/|$)/.test(lines[0] ?? '') && language !== 'markdown' ? '/*' : '';
  const at = lines.findIndex((line) => line.includes('"""'));
  const [before = '', after = ''] = lines[at]?.split('"""') ?? [];
  const lead = before.trim() === '' ? (lines[at - 1] ?? '') : before;
  return at === -1 || /^[^\s),.]/.test(after) || /([:=(,[]\s*[a-z]{0,2}|return)\s*$/.test(lead) ? '' : '"""';
}

/** The syntax colours of one diff. Lines are coloured in runs, when one of them is first asked for. */
export class Syntax {
  private readonly sides = new Map<LineRow[], Partial<Record<'old' | 'new', HunkSide>>>();
  private readonly languages = new Map<FileChange, string | undefined>();
  private timeouts = 0;

  tokensOf(row: LineRow): Token[] {
    const language = this.languageOf(row.file);
    if (!language) return [];
    const name = row.sign === '-' ? 'old' : 'new';
    const side = this.sideOf(row.hunk.lines, name);
    const first = side.rows[0]?.[name] ?? 0;
    const index = row[name] - first;
    if (!side.known[index] && !this.colour(side, index, language, first)) {
      this.languages.set(row.file, undefined);
      this.timeouts++;
    }
    return side.known[index]?.tokens ?? [];
  }

  private languageOf(file: FileChange): string | undefined {
    if (!library || this.timeouts >= MAX_TIMEOUTS) return undefined;
    if (!this.languages.has(file)) this.languages.set(file, library.languageOf(file.path));
    return this.languages.get(file);
  }

  private sideOf(lines: LineRow[], name: 'old' | 'new'): HunkSide {
    const sides = this.sides.get(lines) ?? {};
    this.sides.set(lines, sides);
    sides[name] ??= { rows: lines.filter(({ sign }) => sign !== (name === 'old' ? '+' : '-')), known: [] };
    return sides[name];
  }

  /** `first` is the number of the side's first line. Returns false if it took too long. */
  private colour(side: HunkSide, index: number, language: string, first: number): boolean {
    const start = startFor(side, index);
    const lines = side.rows.slice(start, index + LINES_AHEAD).map(({ text }) => (text.length > MAX_CHARS ? '' : text));
    const isGuess = start === 0 ? first > 1 : side.known[start - 1]?.isOpen !== false;
    const opening = isGuess ? openingBefore(lines, language) : '';
    const html = library?.highlight(`${opening}\n${lines.join('\n')}\n`, language);
    if (html === undefined) return false;
    const coloured = tokenLinesIn(html).slice(1, -1);
    // What has been shown keeps its colours.
    for (const [offset, line] of coloured.entries()) side.known[start + offset] ??= line;
    return true;
  }
}
