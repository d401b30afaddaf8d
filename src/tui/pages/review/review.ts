import { clamp } from 'es-toolkit';
import { type ErrorReport, reportOf } from '../../../base/errors.ts';
import type { Client } from '../../../client/client.ts';
import type { Size } from '../../../protocol/api.ts';
import type { Diff, FileChange, Range } from '../../../protocol/methods/review.ts';
import { DEFAULT_CONTEXT, UNCOMMITTED } from '../../../protocol/review.ts';
import type { SessionInfo } from '../../../protocol/sessions.ts';
import { type Span, styled } from '../../../terminal/cells/spans.ts';
import { sessionWith } from '../../app/state.ts';
import type { Store } from '../../app/store.ts';
import type { TextSearch } from '../../widgets/text-search.ts';
import { newDrawnRows, tintsIn } from './colours.ts';
import { Comments, withComments } from './comments.ts';
import type { DrawnRows } from './diff/drawn-rows.ts';
import { inPairs } from './diff/pairs.ts';
import { heightOf, type Look } from './diff/row-lines.ts';
import { digitsFor, type LineRow, lineOn, type Row, rowsOf, type Side, textOf } from './diff/rows.ts';
import { type Bookmark, bookmarkAt, findBookmark, Viewport } from './diff/viewport.ts';
import { ALL, isAll, isSettled, NEWS, openingOf, type Reading, read, type Wanted } from './ranges.ts';
import { Threads, withThreads } from './threads.ts';
import { Viewed } from './viewed.ts';

/** A longer line is shown a part at a time. */
const MAX_LINES_PER_ROW = 20;
/** Of the terminal. From here on there is room for the lists, and for two sides of about 66 characters. */
export const COLUMNS_FOR_TWO_SIDES = 200;
/** Below this, two sides cannot be read even if the user asks for them. */
export const MIN_COLUMNS_FOR_TWO_SIDES = 70;
const MAX_UNDOS = 100;
const VIEWED: Span = [' ✓ viewed', styled('green', 'bold')];

/** A reading, and what is made from it for as long as it is shown. */
interface Shown extends Reading {
  unified: Row[];
  paired?: Row[];
  digits: number;
  drawn: DrawnRows;
}

/** One session's review: what is shown, and where in it the user is. It outlasts its page. */
export class Review {
  readonly comments: Comments;
  readonly threads: Threads;
  readonly viewed: Viewed;
  readonly view = new Viewport(() => {
    const { rows, look, size } = this;
    return {
      count: rows.length,
      room: size.rows,
      heightOf: (index) => (rows[index] ? heightOf(rows[index], look) : 0),
    };
  });
  shown?: Shown;
  failure?: ErrorReport;
  rows: Row[] = [];
  /** It differs from `range` until its diff has arrived. */
  wanted: Wanted = ALL;
  range = ALL;
  context = DEFAULT_CONTEXT;
  search?: TextSearch;
  /** The row where a selection began. */
  selectedFrom?: number;
  /** Which line of a pair the cursor is on. */
  side: Side = 'new';
  /** How far into the cursor's line the user has gone, if it is too long to show. */
  pan?: { line: LineRow; skip: number };
  /** By path, where the user has overruled the rule that just the viewed files are folded. */
  readonly folds = new Map<string, boolean>();
  /** Of the space for rows. */
  size: Size = { columns: 80, rows: 20 };
  loading?: Promise<void>;
  isSending = false;
  isReverting = false;
  /** How to take back each thing that the user did, the latest last. */
  readonly undos: (() => unknown)[] = [];
  private isPaired = false;
  /** Tells one part of the work from another. */
  private part = '';
  private wantsReload = false;
  private countsWhenRead = '';
  private bookmark?: Bookmark;
  private found?: { search: TextSearch; rows: Row[]; hits: number[] };

  constructor(
    readonly store: Store,
    readonly client: Client,
    readonly id: string,
  ) {
    this.threads = new Threads(client, id);
    this.viewed = new Viewed(client, id);
    this.comments = new Comments(client, id, (error) => {
      const { offline, host } = this.session ?? {};
      if (offline)
        store.say(`${host} is offline. Comments are saved when it is back, if you do not detach before then.`);
      else store.complain(error, 'Comments are not being saved.');
    });
  }

  /** Undefined once it has been cleaned up. */
  get session(): SessionInfo | undefined {
    return sessionWith(this.store.state, this.id);
  }

  get diff(): Diff | undefined {
    return this.shown?.diff;
  }

  get row(): Row | undefined {
    return this.rows[this.view.cursor];
  }

  get line(): LineRow | undefined {
    return lineOn(this.row, this.side);
  }

  get isSideBySide(): boolean {
    const { size, isSideBySide = size.columns >= COLUMNS_FOR_TWO_SIDES } = this.store.state;
    return isSideBySide && size.columns >= MIN_COLUMNS_FOR_TWO_SIDES;
  }

  get look(): Look {
    const { size, search, shown, viewed, threads } = this;
    return {
      columns: size.columns,
      maxLines: clamp(size.rows - 1, 2, MAX_LINES_PER_ROW),
      digits: shown?.digits ?? 1,
      isSideBySide: this.isPaired,
      marksOf: (file) => (viewed.has(file) ? [VIEWED] : []),
      isChosen: (thread) => threads.isChosen(thread),
      tints: tintsIn(this.store),
      search,
    };
  }

  /** The values that a range's `only` can take. */
  get scopes(): (string | undefined)[] {
    const { dirty = false, commits = [] } = this.diff ?? {};
    return [undefined, ...(dirty && commits.length > 0 ? [UNCOMMITTED] : []), ...commits.map(({ id }) => id)];
  }

  /** The sidebar's counts have moved since the diff was read, and not by catching up with it. */
  get isStale(): boolean {
    const { session, shown } = this;
    if (!session || !shown || this.loading || isSettled(shown)) return false;
    const counts = countsOf(session);
    return counts !== this.countsWhenRead && counts !== countsOf({ ...shown.diff, ahead: shown.diff.commits.length });
  }

  /** The indexes of the rows that the search finds. */
  get hits(): number[] {
    const { search, rows, found } = this;
    if (!search) return [];
    if (found?.search === search && found.rows === rows) return found.hits;
    const isIn = (row?: Row): boolean => row !== undefined && search.firstIn(textOf(row)) !== -1;
    const hits: number[] = [];
    rows.forEach((row, index) => {
      if (row.kind === 'pair' ? isIn(row.new) || isIn(row.old) : row.kind !== 'hunk' && isIn(row)) hits.push(index);
    });
    this.found = { search, rows, hits };
    return hits;
  }

  get selection(): [first: number, last: number] {
    const { cursor } = this.view;
    const from = this.selectedFrom ?? cursor;
    return [Math.min(from, cursor), Math.max(from, cursor)];
  }

  /** In the order of a patch, with no gap, even if they were selected down one side. */
  get selectedRows(): Row[] {
    const [first, last] = this.selection;
    const rows = this.rows.slice(first, last + 1);
    const lines = new Set<Row | undefined>(rows.map((row) => lineOn(row, this.side)));
    const { unified = [] } = this.shown ?? {};
    const isChosen = (row: Row): boolean => lines.has(row);
    if (!rows.some(({ kind }) => kind === 'pair')) return rows;
    return unified.slice(unified.findIndex(isChosen), unified.findLastIndex(isChosen) + 1);
  }

  /** Where the cursor is, in terms that outlast a reload. */
  get place(): Bookmark | undefined {
    return bookmarkAt(this.rows, this.view.cursor, this.side) ?? this.bookmark;
  }

  isFolded(file: FileChange): boolean {
    return this.folds.get(file.path) ?? this.viewed.has(file);
  }

  canUndo(undo: () => unknown): void {
    if (this.undos.push(undo) > MAX_UNDOS) this.undos.shift();
  }

  /** Reads a new or a shelved review afresh. In the range that the user left, it returns to the same place. */
  async open(range?: Range): Promise<void> {
    this.failure = undefined;
    const notes = Promise.all([this.comments.load(), this.viewed.load()]).catch((error) => this.store.complain(error));
    await Promise.all([notes, this.show(range ?? NEWS)]);
    this.arrange();
    this.store.redraw();
  }

  /** Lets go of the diff, which may be large. */
  shelve(): void {
    this.bookmark = this.place;
    Object.assign(this, { shown: undefined, rows: [], pan: undefined, found: undefined });
  }

  show(wanted: Wanted): Promise<void> {
    this.wanted = wanted;
    return this.reload();
  }

  /** However often it is asked, one reading is under way at a time, and the last one is of what is wanted now. */
  reload(): Promise<void> {
    this.wantsReload = true;
    this.loading ??= this.read().finally(() => {
      this.loading = undefined;
      this.store.redraw();
    });
    return this.loading;
  }

  /** As the server last heard of them. A selection would be lost with the rows, so they wait for the next change. */
  async loadThreads(): Promise<void> {
    if (!this.session?.pullRequest) return;
    const hasChanged = await this.threads.load().catch((error: unknown) => this.store.complain(error));
    if (!hasChanged || this.selectedFrom !== undefined) return;
    this.arrange();
    this.store.redraw();
  }

  /** The page calls it before each drawing. */
  fitTo(size: Size): void {
    this.size = size;
    if (this.isPaired !== this.isSideBySide) this.arrange();
  }

  /** Lays the rows out again, after a change to the comments, the threads, the folds or the sides. The cursor stays, or goes to `to`. */
  arrange(to?: Bookmark): void {
    const { row, view, shown, place } = this;
    if (!shown) return;
    const above = view.cursor - view.top;
    this.isPaired = this.isSideBySide;
    if (this.isPaired) shown.paired ??= inPairs(shown.unified);
    const folded = new Set(shown.diff.files.filter((file) => this.isFolded(file)));
    // A part of the work lacks the lines of most comments, which are not adrift for that.
    const isShown = (each: Row): boolean =>
      each.kind === 'comment'
        ? !each.isAdrift || isAll(this.range)
        : each.kind === 'file' || !each.file || !folded.has(each.file);
    const rows = withComments((this.isPaired && shown.paired) || shown.unified, this.comments.all).filter(isShown);
    this.rows = withThreads(rows, this.threads.shown);
    const same = row && !to ? this.rows.indexOf(row) : -1;
    const mark = to ?? place;
    view.moveTo(same === -1 ? ((mark && findBookmark(this.rows, mark)) ?? 0) : same, above);
    if (row?.kind === 'line') this.side = row.sign === '-' ? 'old' : 'new';
    this.selectedFrom = undefined;
  }

  private async read(): Promise<void> {
    while (this.wantsReload) {
      this.wantsReload = false;
      const { client, id, wanted, context, session } = this;
      try {
        // The threads' places follow the files.
        const [reading] = await Promise.all([read(client, id, wanted, context), this.loadThreads()]);
        if (this.wantsReload) continue;
        this.countsWhenRead = session ? countsOf(session) : '';
        this.take(reading);
      } catch (error) {
        if (this.wantsReload) continue;
        if (!this.shown) this.failure = reportOf(error);
        else {
          this.wanted = this.range;
          this.store.complain(error);
        }
      }
    }
  }

  private take(reading: Reading): void {
    const { diff, range } = reading;
    const part = JSON.stringify([range, diff.reviewedAt]);
    const isNewPart = !isAll(range) && part !== this.part;
    this.part = part;
    const unified = rowsOf(diff, openingOf(reading));
    this.shown = { ...reading, unified, digits: digitsFor(unified), drawn: newDrawnRows(this.store) };
    this.wanted = this.range = range;
    this.failure = undefined;
    this.arrange();
    // A commit's message may be longer than the screen, and is read first.
    const start = range.only ? 0 : this.rows.findIndex(({ kind }) => kind === 'file');
    if (isNewPart) this.view.moveTo(start, start);
  }
}

function countsOf({ added, removed, ahead }: Pick<SessionInfo, 'added' | 'removed' | 'ahead'>): string {
  return [added, removed, ahead].join();
}
