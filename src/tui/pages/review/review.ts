import { clamp } from 'es-toolkit';
import { type ErrorReport, reportOf } from '../../../base/errors.ts';
import type { Client } from '../../../client/client.ts';
import type { Diff, Range } from '../../../protocol/methods/review.ts';
import { DEFAULT_CONTEXT, UNCOMMITTED } from '../../../protocol/review.ts';
import type { SessionInfo } from '../../../protocol/sessions.ts';
import { sessionWith } from '../../app/state.ts';
import type { Store } from '../../app/store.ts';
import type { TextSearch } from '../../widgets/text-search.ts';
import { Comments, withComments } from './comments.ts';
import { type Look, linesOf } from './diff/row-lines.ts';
import { type Row, rowsOf, textOf } from './diff/rows.ts';
import { type Bookmark, bookmarkAt, findBookmark, Viewport } from './diff/viewport.ts';

/** A longer line is shown a part at a time. */
const MAX_LINES_PER_ROW = 20;

/** One session's review: what is shown, and where in it the user is. It outlasts its page. */
export class Review {
  readonly comments: Comments;
  readonly view = new Viewport(() => ({
    count: this.rows.length,
    room: this.size.rows,
    heightOf: (index) => (this.rows[index] ? linesOf(this.rows[index], this.look).length : 0),
  }));
  diff?: Diff;
  failure?: ErrorReport;
  rows: Row[] = [];
  /** One commit, or UNCOMMITTED. */
  only?: string;
  range: Range = {};
  context = DEFAULT_CONTEXT;
  search?: TextSearch;
  /** The row where a selection began. */
  selectedFrom?: number;
  /** How far into the cursor's line the user has gone, if it is too long to show. */
  pan?: { row: Row; skip: number };
  /** The paths of files that show only their names. */
  readonly folded = new Set<string>();
  /** Of the space for rows. The page keeps it current. */
  size = { columns: 80, rows: 20 };
  loading?: Promise<void>;
  isSending = false;
  private diffRows: Row[] = [];
  private digits = 1;
  private wantsReload = false;
  private countsWhenRead = '';
  private bookmark?: Bookmark;
  private found?: { search: TextSearch; rows: Row[]; hits: number[] };

  constructor(
    readonly store: Store,
    private readonly client: Client,
    readonly id: string,
  ) {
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

  get row(): Row | undefined {
    return this.rows[this.view.cursor];
  }

  get look(): Look {
    const maxLines = clamp(this.size.rows - 1, 2, MAX_LINES_PER_ROW);
    return { columns: this.size.columns, maxLines, digits: this.digits, search: this.search };
  }

  /** The values that `only` can take. */
  get scopes(): (string | undefined)[] {
    const { dirty = false, commits = [] } = this.diff ?? {};
    return [undefined, ...(dirty && commits.length > 0 ? [UNCOMMITTED] : []), ...commits.map(({ id }) => id)];
  }

  /** The sidebar's counts have moved since the diff was read, and not by catching up with it. */
  get isStale(): boolean {
    const { session, diff } = this;
    if (!session || !diff || this.loading || countsOf(session) === this.countsWhenRead) return false;
    return countsOf(session) !== countsOf({ ...diff, ahead: diff.commits.length });
  }

  /** The indexes of the rows that the search finds. */
  get hits(): number[] {
    const { search, rows, found } = this;
    if (!search) return [];
    if (found?.search === search && found.rows === rows) return found.hits;
    const hits: number[] = [];
    rows.forEach((row, index) => {
      if (row.kind !== 'hunk' && search.firstIn(textOf(row)) !== -1) hits.push(index);
    });
    this.found = { search, rows, hits };
    return hits;
  }

  get selection(): [first: number, last: number] {
    const { cursor } = this.view;
    const from = this.selectedFrom ?? cursor;
    return [Math.min(from, cursor), Math.max(from, cursor)];
  }

  /** Reads a new or a shelved review afresh, and returns to the place that the user left. */
  async open(range: Range): Promise<void> {
    this.range = range;
    this.failure = this.only = undefined;
    await Promise.all([this.comments.load().catch((error) => this.store.complain(error)), this.reload()]);
    this.arrange();
    this.store.redraw();
  }

  /** Lets go of the diff, which may be large. */
  shelve(): void {
    this.bookmark = bookmarkAt(this.rows, this.view.cursor) ?? this.bookmark;
    Object.assign(this, { diff: undefined, rows: [], diffRows: [], pan: undefined, found: undefined });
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

  /** Lays the rows out again, after a change to the comments or to what is folded. */
  arrange(): void {
    const { row, view, folded } = this;
    const above = view.cursor - view.top;
    const mark = bookmarkAt(this.rows, view.cursor) ?? this.bookmark;
    // A part of the work lacks the lines of most comments, which are not adrift for that.
    const isShown = (each: Row): boolean =>
      each.kind === 'comment'
        ? !each.isAdrift || this.only === undefined
        : each.kind === 'file' || !each.file || !folded.has(each.file.path);
    this.rows = withComments(this.diffRows, this.comments.all).filter(isShown);
    const same = row ? this.rows.indexOf(row) : -1;
    view.moveTo(same === -1 ? ((mark && findBookmark(this.rows, mark)) ?? 0) : same, above);
    this.selectedFrom = undefined;
  }

  private async read(): Promise<void> {
    while (this.wantsReload) {
      this.wantsReload = false;
      const { id, only, context, session } = this;
      try {
        const diff = await this.client.call('diff', { session: id, only, context, ...this.range });
        if (this.wantsReload) continue;
        this.countsWhenRead = session ? countsOf(session) : '';
        this.show(diff);
      } catch (error) {
        if (this.diff) this.store.complain(error);
        else this.failure = reportOf(error);
      }
    }
  }

  private show(diff: Diff): void {
    this.diff = diff;
    this.failure = undefined;
    const commit = diff.commits.find(({ id }) => id === this.only);
    this.diffRows = rowsOf(diff, commit);
    let largest = 0;
    for (const row of this.diffRows) if (row.kind === 'line') largest = Math.max(largest, row.old, row.new);
    this.digits = Math.max(3, `${largest}`.length);
    this.arrange();
  }
}

function countsOf({ added, removed, ahead }: Pick<SessionInfo, 'added' | 'removed' | 'ahead'>): string {
  return [added, removed, ahead].join();
}
