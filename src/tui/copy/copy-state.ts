import { sumBy } from 'es-toolkit';
import type { Size } from '../../protocol/api.ts';
import type { Position } from '../../protocol/methods/panes.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import { nameIn } from '../../terminal/input/key-names.ts';
import { EMPTY_FIELD, editLine, type Field, textIn } from '../widgets/editor/field.ts';
import { TextSearch } from '../widgets/text-search.ts';
import { compare, type History, ifLoaded, type Page } from './history.ts';
import type { Line } from './line.ts';
import type { Direction, Find } from './motions.ts';
import { type Cells, type Selection, type Shape, selectedText } from './selection.ts';
import { Viewport } from './viewport.ts';

/** A regular expression cannot be made of much more. */
const MAX_SEARCH_CHARS = 1000;
/** Counting stops here, or one letter in a long history would hold up the next key. */
const MAX_COUNTED = 9999;

export interface Search {
  text: string;
  direction: Direction;
}

/** What copy mode does beyond its own pane. */
interface CopyEffects {
  copy(text: string): void;
  say(message: string): void;
  leave(): void;
  /** Fetches the rest of the history, without waiting for it. */
  loadAll(): void;
}

/** The search field, and where the user was when they opened it. */
interface Prompt {
  field: Field;
  direction: Direction;
  top: Position;
  cursor: Position;
}

/** The state of copy mode. As in `Viewport`, whatever throws `NotLoaded` can be run again. */
export class CopyState {
  readonly view: Viewport;
  /** The end of the selection that stays put. The cursor is the other. */
  mark?: { shape: Shape; anchor: Position };
  /** What the mouse copied, shown until the next key or click. */
  copied?: Selection;
  prompt?: Prompt;
  /** Those that are highlighted. */
  matches?: Matches;
  lastFind?: Find;
  /** The digits typed before a key. */
  count = '';
  /** Takes the next key, as after `f`. */
  awaiting?: (name: string) => void;
  /** With its count. */
  lastKey = '';

  constructor(
    readonly history: History,
    private pane: Size,
    readonly effects: CopyEffects,
    private readonly memory: { lastSearch?: Search },
  ) {
    this.view = new Viewport(history, pane);
    // Another client may have made the screen larger than this pane.
    ifLoaded(() => this.view.moveTo(this.view.cursor));
  }

  get selection(): Selection | undefined {
    return this.mark && { ...this.mark, head: this.view.cursor };
  }

  /** A block has corners where there is no text. */
  get roams(): boolean {
    return this.mark?.shape === 'block';
  }

  /** The search field takes the pane's last row. */
  fit(pane = this.pane): void {
    this.pane = pane;
    this.view.resize({ columns: pane.columns, rows: Math.max(1, pane.rows - (this.prompt ? 1 : 0)) });
  }

  /** Starts a selection, changes its shape, or ends it. */
  select(shape: Shape): void {
    this.mark = this.mark?.shape === shape ? undefined : { shape, anchor: this.mark?.anchor ?? this.view.cursor };
  }

  selectBetween(shape: Shape, anchor: Position, head: Position): void {
    this.view.moveTo(head);
    this.mark = { shape, anchor };
  }

  /** Blanks are not worth losing the clipboard for. Says whether there was more. */
  copy(selection: Selection): boolean {
    const text = selectedText(this.view, selection);
    if (text !== '') this.effects.copy(text);
    return text !== '';
  }

  openPrompt(direction: Direction): void {
    const { top, cursor } = this.view;
    this.prompt = { field: EMPTY_FIELD, direction, top, cursor };
    this.fit();
    this.effects.loadAll();
  }

  typeInPrompt(prompt: Prompt, input: Input): void {
    const name = nameIn(input);
    const text = textIn(prompt.field);
    if (name === 'Enter') {
      this.returnTo(prompt);
      const wanted = text || this.memory.lastSearch?.text;
      if (wanted) this.search({ text: wanted, direction: prompt.direction });
      this.closePrompt();
    } else if (name === 'Esc' || name === 'Ctrl+c' || (name === 'Backspace' && text === '')) {
      this.returnTo(prompt);
      this.matches = undefined;
      this.closePrompt();
    } else {
      const field = editLine(prompt.field, input);
      if (textIn(field).length <= MAX_SEARCH_CHARS) prompt.field = field;
      this.showMatch();
    }
  }

  /** Shows the match that Enter would go to, as far as the pages that have arrived can tell. */
  showMatch(): void {
    const { prompt } = this;
    if (!prompt) return;
    const text = textIn(prompt.field);
    this.matches = text === '' ? undefined : this.matchesOf(text);
    this.returnTo(prompt);
    ifLoaded(() => {
      const found = this.matches?.next(prompt.cursor, prompt.direction);
      if (found) this.view.jumpTo(found);
    });
  }

  search(search: Search, from = this.view.cursor): void {
    this.memory.lastSearch = search;
    this.toMatch(search, from, 1);
  }

  /** `turn` is -1 to go against the direction of the search. */
  searchAgain(turn: Direction, count: number): void {
    const search = this.memory.lastSearch;
    if (search) this.toMatch({ ...search, direction: search.direction === turn ? 1 : -1 }, this.view.cursor, count);
    else this.effects.say('Nothing has been searched for yet. ? searches up, and / down.');
  }

  private toMatch({ text, direction }: Search, from: Position, count: number): void {
    const matches = this.matchesOf(text);
    this.matches = matches;
    this.effects.loadAll();
    const first = matches.next(from, direction);
    if (!first) return;
    let found = first;
    for (let passed = 1, left = count - 1; left > 0; passed++, left--) {
      found = matches.next(found, direction) ?? found;
      // Whole rounds of the history change nothing.
      if (compare(found, first) === 0) left = ((left - 1) % passed) + 1;
    }
    this.view.jumpTo(found);
  }

  private matchesOf(text: string): Matches {
    return this.matches?.text === text ? this.matches : new Matches(this.history, text);
  }

  private returnTo({ top, cursor }: Prompt): void {
    this.view.top = top;
    this.view.cursor = cursor;
  }

  private closePrompt(): void {
    this.prompt = undefined;
    this.fit();
  }
}

/** Where some text is in a history. */
class Matches {
  private readonly search: TextSearch;
  private readonly counts = new Map<Page, number>();

  constructor(
    private readonly history: History,
    readonly text: string,
  ) {
    this.search = new TextSearch(text);
  }

  in(line: Line): Cells[] {
    if (this.search.firstIn(line.text) === -1) return [];
    return this.search.rangesIn(line.text).map(([from, to]) => [line.cellAt(from), line.after(line.cellAt(to - 1))]);
  }

  /** The nearest one beyond a place, going round at the end. */
  next(from: Position, direction: Direction): Position | undefined {
    const { lineCount } = this.history.outline;
    for (let passed = 0; passed <= lineCount; passed++) {
      const line = (from.line + passed * direction + lineCount) % lineCount;
      const page = this.history.pageWith(line);
      if (this.countIn(page) === 0) {
        passed += direction === 1 ? page.first + page.lines.length - 1 - line : line - page.first;
        continue;
      }
      const found = this.in(this.history.line(line));
      const beyond = passed > 0 ? found : found.filter(([cell]) => (cell - from.cell) * direction > 0);
      const nearest = beyond.at(direction === 1 ? 0 : -1);
      if (nearest) return { line, cell: nearest[0] };
    }
    return undefined;
  }

  /** As in "match 3 of 17", or with the cursor elsewhere, "17 matches". */
  summary(cursor: Position): string {
    let total = 0;
    for (const page of this.history.loaded) {
      total += this.countIn(page);
      if (total > MAX_COUNTED) return `${MAX_COUNTED}+ matches`;
    }
    if (!this.history.isComplete) return total > 0 ? `${total}+ matches` : 'searching…';
    const index = this.in(this.history.line(cursor.line)).findIndex(([cell]) => cell === cursor.cell);
    if (index !== -1) return `match ${this.countAbove(cursor.line) + index + 1} of ${total}`;
    return total === 1 ? '1 match' : `${total || 'no'} matches`;
  }

  private countIn(page: Page): number {
    const count = this.counts.get(page) ?? this.search.rangesIn(page.text).length;
    this.counts.set(page, count);
    return count;
  }

  private countAbove(line: number): number {
    const { first, lines } = this.history.pageWith(line);
    const pages = this.history.loaded.filter((page) => page.first < first);
    return (
      sumBy(pages, (page) => this.countIn(page)) + sumBy(lines.slice(0, line - first), (each) => this.in(each).length)
    );
  }
}
