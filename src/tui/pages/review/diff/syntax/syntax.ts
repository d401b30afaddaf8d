import type { FileChange } from '../../../../../protocol/methods/review.ts';
import type { LineRow, Side } from '../rows.ts';
import { type Token, type TokenLine, tokenLinesIn } from './tokens.ts';

/** A longer line is generated or minified, and stays plain. */
const MAX_CHARS = 1000;
/** How many lines are coloured at a time, from the one that is wanted. A key may have to wait for that many. */
const LINES_AHEAD = 32;
const CHARS_AHEAD = 2500;
/** How far back to look for a line that is known to begin outside any string or comment. */
const MAX_LINES_BACK = 300;
/** Without one, it starts about this far back, by when a wrong guess has usually righted itself. */
const LEAD_LINES = 60;
/** Each holds up the screen for a moment. */
const MAX_TIMEOUTS = 3;

let library: typeof import('./highlight.ts') | undefined;

/** A hunk as it was, or as it is. */
interface HunkSide {
  rows: LineRow[];
  /** The number of the first. */
  first: number;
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

function endFor({ rows }: HunkSide, index: number): number {
  let end = index;
  for (let chars = 0; end < index + LINES_AHEAD && chars < CHARS_AHEAD; end++) chars += rows[end]?.text.length ?? 0;
  return end;
}

/** What opens the comment or the docstring that these lines seem to begin in. A hunk often does. */
function openingBefore(lines: string[], language: string): string {
  if (language !== 'python') return /^\s+\*(\s|\/|$)/.test(lines[0] ?? '') && language !== 'markdown' ? '/*' : '';
  const at = lines.findIndex((line) => line.includes('"""'));
  const [before = '', after = ''] = lines[at]?.split('"""') ?? [];
  const lead = before.trim() === '' ? (lines[at - 1] ?? '') : before;
  return at === -1 || /^[^\s),.]/.test(after) || /([:=(,[]\s*[a-z]{0,2}|return)\s*$/.test(lead) ? '' : '"""';
}

/** The syntax colours of one diff. Its lines are coloured in runs. */
export class Syntax {
  private readonly sides = new Map<LineRow[], Partial<Record<Side, HunkSide>>>();
  private readonly languages = new Map<FileChange, string | undefined>();
  private timeouts = 0;
  private hasLoaded = library !== undefined;

  /** If the library cannot be loaded, every line stays plain. */
  async load(): Promise<void> {
    library ??= await import('./highlight.ts').catch(() => undefined);
    this.hasLoaded = true;
  }

  /** It may yet get colours. */
  isDue(line: LineRow): boolean {
    return !this.hasLoaded || (this.languageOf(line.file) !== undefined && !this.known(line));
  }

  /** None until the line has been coloured. */
  tokensOf(line: LineRow): Token[] {
    return this.known(line)?.tokens ?? [];
  }

  /** Colours a line now, with those that follow it. */
  colour(line: LineRow): void {
    const language = this.languageOf(line.file);
    if (!language || this.known(line)) return;
    const [side, index] = this.placeOf(line);
    const start = startFor(side, index);
    const lines = side.rows.slice(start, endFor(side, index)).map(({ text }) => (text.length > MAX_CHARS ? '' : text));
    const isGuess = start === 0 ? side.first > 1 : side.known[start - 1]?.isOpen !== false;
    const html = library?.highlight(
      `${isGuess ? openingBefore(lines, language) : ''}\n${lines.join('\n')}\n`,
      language,
    );
    const coloured = tokenLinesIn(html ?? '').slice(1, -1);
    // What has been shown keeps its colours.
    for (const [offset, each] of coloured.entries()) side.known[start + offset] ??= each;
    if (side.known[index]) return;
    this.languages.set(line.file, undefined);
    this.timeouts++;
  }

  private languageOf(file: FileChange): string | undefined {
    if (!library || this.timeouts >= MAX_TIMEOUTS) return undefined;
    if (!this.languages.has(file)) this.languages.set(file, library.languageOf(file.path));
    return this.languages.get(file);
  }

  private known(line: LineRow): TokenLine | undefined {
    const [side, index] = this.placeOf(line);
    return side.known[index];
  }

  /** A line that did not change is coloured with the new side. */
  private placeOf(line: LineRow): [HunkSide, index: number] {
    const { lines } = line.hunk;
    const name = line.sign === '-' ? 'old' : 'new';
    const sides = this.sides.get(lines) ?? {};
    this.sides.set(lines, sides);
    sides[name] ??= {
      rows: lines.filter(({ sign }) => sign !== (name === 'old' ? '+' : '-')),
      first: lines[0]?.[name] ?? 0,
      known: [],
    };
    return [sides[name], line[name] - sides[name].first];
  }
}
