import { groupBy, isEqual } from 'es-toolkit';
import { lettersOf } from '../../../base/text.ts';
import type { Client } from '../../../client/client.ts';
import type { ShownThread } from '../../../protocol/forge.ts';
import { partsOfThread } from '../../pull-request/thread-parts.ts';
import { type LineRow, lineOn, type Row, type Side, type ThreadRow } from './diff/rows.ts';

/** The review threads of a session's pull request, and which of them the user has chosen to send. */
export class Threads {
  all: ShownThread[] = [];
  unresolved: ShownThread[] = [];
  /** How many are unresolved, by the path of their file. */
  readonly counts = new Map<string | null, number>();
  showsResolved = false;
  private readonly chosenIds = new Set<string>();
  private loads = 0;

  constructor(
    private readonly client: Client,
    private readonly session: string,
  ) {}

  get shown(): ShownThread[] {
    return this.showsResolved ? this.all : this.unresolved;
  }

  get chosen(): ShownThread[] {
    return this.chosenIds.size === 0 ? [] : this.unresolved.filter((thread) => this.isChosen(thread));
  }

  isChosen({ id, isResolved }: ShownThread): boolean {
    return !isResolved && this.chosenIds.has(id);
  }

  choose(threads: ShownThread[], isChosen: boolean): void {
    for (const { id } of threads) this.chosenIds[isChosen ? 'add' : 'delete'](id);
  }

  /** Returns whether they have changed. */
  async load(): Promise<boolean> {
    const load = ++this.loads;
    const { threads } = await this.client.call('reviewThreads', { session: this.session });
    if (load !== this.loads || isEqual(threads, this.all)) return false;
    // Those that have just been sent from the inbox must not go again with the next comment.
    const wasUnsent = new Set(this.all.filter(({ isSent }) => !isSent).map(({ id }) => id));
    this.choose(
      threads.filter(({ id, isSent }) => isSent && wasUnsent.has(id)),
      false,
    );
    this.all = threads;
    this.unresolved = threads.filter(({ isResolved }) => !isResolved);
    this.counts.clear();
    for (const path of this.unresolved.map(pathOf)) this.counts.set(path, (this.counts.get(path) ?? 0) + 1);
    return true;
  }
}

function pathOf({ place, file }: ShownThread): string | null {
  return place?.path ?? file;
}

/** A number alone may mislead: the diff may be of one turn, or older than the thread's place. */
function isAbout({ code }: ShownThread, line: LineRow): boolean {
  return lettersOf(line.text).startsWith(lettersOf(code ?? ''));
}

function spotOf(path: string | undefined, side: Side | undefined, line: number | null | undefined): string {
  return `${side} ${line} ${path}`;
}

/** The row and the line of each thread that has one among the rows. */
function anchorsIn(rows: Row[], threads: ShownThread[]): Map<ShownThread, { row: Row; line: LineRow }> {
  const paths = new Set(threads.map(pathOf));
  const bySpot = groupBy(threads, ({ place }) => spotOf(place?.path, place?.side, place?.line));
  const anchors = new Map<ShownThread, { row: Row; line: LineRow }>();
  for (const row of rows) {
    if (!row.file || !paths.has(row.file.path)) continue;
    for (const side of ['old', 'new'] as const) {
      const line = lineOn(row, side);
      if (!line || line.sign === (side === 'new' ? '-' : '+')) continue;
      for (const thread of bySpot[spotOf(row.file.path, side, line[side])] ?? [])
        if (isAbout(thread, line)) anchors.set(thread, { row, line });
    }
  }
  return anchors;
}

/**
 * Puts each thread under its line. If that is not among the rows, it goes under its file's name, or else to the top, and
 * brings its line with it.
 */
export function withThreads(rows: Row[], threads: ShownThread[]): Row[] {
  if (threads.length === 0) return rows;
  const anchors = anchorsIn(rows, threads);
  const headers = new Map<string | null, Row>();
  for (const row of rows) if (row.kind === 'file') headers.set(row.file.path, row);
  const under = new Map<Row | undefined, ThreadRow[]>();
  for (const thread of threads) {
    const { row = headers.get(pathOf(thread)), line } = anchors.get(thread) ?? {};
    const side = row?.kind === 'pair' ? thread.place?.side : undefined;
    const beneath = under.get(row) ?? [];
    under.set(row, beneath);
    for (const [index, part] of partsOfThread(thread, !line).entries())
      beneath.push({ kind: 'thread', file: row?.file, thread, index, line, side, ...part });
  }
  const placed: Row[] = under.get(undefined) ?? [];
  for (const row of rows) {
    placed.push(row);
    for (const each of under.get(row) ?? []) placed.push(each);
  }
  return placed;
}
