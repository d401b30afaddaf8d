import { newId } from '../../../base/ids.ts';
import { isShellProgram } from '../../../base/known-agents.ts';
import { abridged, expandTabs, plural, printable } from '../../../base/text.ts';
import type { Client } from '../../../client/client.ts';
import type { Overview } from '../../../protocol/api.ts';
import { promptForFeedback } from '../../../protocol/describe/feedback.ts';
import type { ShownThread } from '../../../protocol/forge.ts';
import type { Comment } from '../../../protocol/methods/review.ts';
import type { SessionInfo } from '../../../protocol/sessions.ts';
import type { CommentRow, LineRow, Row, Side } from './diff/rows.ts';

const MAX_QUOTED_LINES = 200;
const MAX_QUOTED_CHARS = 300;
const MAX_QUOTED_IN_PROMPT = 12;

export function placeOf({ path, line, quote }: Comment): string {
  if (path === null) return 'the work as a whole';
  if (line === null) return path;
  return quote[0]?.startsWith('-') ? `${path}, old line ${line}` : `${path}:${line}`;
}

/** In the order of the files and their lines. No control character in it can act as a key in the agent. */
function textOfComments(comments: Comment[]): string {
  const ordered = comments.toSorted(
    (one, other) => (one.path ?? '').localeCompare(other.path ?? '') || (one.line ?? 0) - (other.line ?? 0),
  );
  const lines = ordered.flatMap((comment, index) => [
    '',
    `${index + 1}. On ${placeOf(comment)}`,
    ...abridged(comment.quote, MAX_QUOTED_IN_PROMPT).map((line) => `> ${line.replace(/\r$/, '')}`),
    ...comment.text.trim().split('\n'),
  ]);
  const opening = `I reviewed your changes and have ${plural(comments.length, 'comment')} for you to address.`;
  return [opening, ...lines].map((line) => printable(expandTabs(line))).join('\n');
}

export function promptFor(comments: Comment[], threads: ShownThread[] = []): string {
  const own = comments.length > 0 ? [textOfComments(comments)] : [];
  return [...own, ...(threads.length > 0 ? [promptForFeedback({ threads })] : [])].join('\n\n');
}

/** The session itself if it is an agent, or else one that shares its worktree. An editor's pane counts as a shell. */
export function agentFor(session: SessionInfo, sessions: SessionInfo[]): SessionInfo | undefined {
  return [session, ...sessions].find(
    ({ host, path, agent }) =>
      host === session.host && path === session.path && agent !== 'shell' && !isShellProgram(agent),
  );
}

/** A session's unsent comments. Every key goes to the server as it is typed, so no way of leaving loses one. */
export class Comments {
  all: Comment[] = [];
  /** Changes that the server has not confirmed, by id. Null is a deletion. */
  private readonly unsaved = new Map<string, { comment: Comment | null }>();

  constructor(
    private readonly client: Client,
    private readonly session: string,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  get written(): Comment[] {
    return this.all.filter(({ text }) => text.trim() !== '');
  }

  async load(): Promise<void> {
    this.all = await this.save();
  }

  write(comment: Comment, text: string): void {
    comment.text = text;
    if (!this.all.includes(comment)) this.all.push(comment);
    this.store([comment.id], text.trim() === '' ? null : comment);
  }

  remove(comments: Comment[]): void {
    const ids = comments.map(({ id }) => id);
    this.all = this.all.filter(({ id }) => !ids.includes(id));
    this.store(ids, null);
  }

  /** They are removed only once the agent has them, and one that was edited meanwhile stays. Returns those that went. */
  async sendTo(agent: SessionInfo, threads: ShownThread[]): Promise<Comment[]> {
    const texts = new Map(this.written.map(({ id, text }) => [id, text]));
    await this.client.call('sendReview', {
      session: agent.id,
      text: promptFor(this.written, threads),
      ...(threads.length > 0 && { threads: threads.map(({ token }) => token) }),
    });
    const sent = this.all.filter(({ id, text }) => texts.get(id) === text);
    this.remove(sent);
    return sent;
  }

  private store(ids: string[], comment: Comment | null): void {
    for (const id of ids) this.unsaved.set(id, { comment });
    this.save().catch((error: unknown) => {
      this.client.off('sessions', this.saveWhenBack).on('sessions', this.saveWhenBack);
      this.onFailure(error);
    });
  }

  /** For what was written while the session's host was offline. */
  private readonly saveWhenBack = ({ sessions }: Overview): void => {
    if (sessions.find(({ id }) => id === this.session)?.offline) return;
    this.client.off('sessions', this.saveWhenBack);
    if (this.unsaved.size > 0) this.save().catch(this.onFailure);
  };

  /** Returns the comments that the server then has. */
  private async save(): Promise<Comment[]> {
    const changes = [...this.unsaved];
    const save = changes.flatMap(([, { comment }]) => comment ?? []);
    const drop = changes.flatMap(([id, { comment }]) => (comment ? [] : id));
    const { comments } = await this.client.call('comments', {
      session: this.session,
      ...(changes.length > 0 && { save, drop }),
    });
    for (const [id, change] of changes) if (this.unsaved.get(id) === change) this.unsaved.delete(id);
    return comments;
  }
}

function numberOf(row: LineRow): number {
  return row.sign === '-' ? row.old : row.new;
}

function quoteOf({ sign, text }: LineRow): string {
  return sign + text.slice(0, MAX_QUOTED_CHARS);
}

/** A new comment on these rows: on their lines, or without any on their file, or without one on the whole work. */
export function commentOn(rows: Row[]): Comment {
  const file = rows.findLast((row) => row.file)?.file;
  const lines = rows.filter((row): row is LineRow => row.kind === 'line' && row.file === file);
  const quote = lines.slice(0, MAX_QUOTED_LINES).map(quoteOf);
  return { id: newId(), path: file?.path ?? null, line: lines[0] ? numberOf(lines[0]) : null, quote, text: '' };
}

/** The longest run of the quoted lines, and of equals the nearest to where they were. */
function findQuote(lines: LineRow[], { quote, line }: Comment): LineRow[] {
  let best: LineRow[] = [];
  const distance = (row?: LineRow): number => (row ? Math.abs(numberOf(row) - (line ?? 0)) : Number.POSITIVE_INFINITY);
  lines.forEach((first, start) => {
    if (quoteOf(first) !== quote[0]) return;
    const run = lines.slice(start, start + quote.length);
    const differs = run.findIndex((row, index) => quoteOf(row) !== quote[index]);
    if (differs !== -1) run.length = differs;
    if ((run.length - best.length || distance(best[0]) - distance(first)) > 0) best = run;
  });
  return best;
}

/**
 * Puts each comment under the lines that it quotes, wherever those are now, with their present number. One that has
 * lost them goes under its file's name, or else to the top.
 */
export function withComments(rows: Row[], comments: Comment[]): Row[] {
  if (comments.length === 0) return rows;
  const headers = rows.filter((row) => row.kind === 'file');
  const hunks = rows.filter((row) => row.kind === 'hunk');
  const under = new Map<Row | undefined, CommentRow[]>();
  for (const comment of comments) {
    const header = headers.find(
      ({ file }) => file.path === comment.path || (file.oldPath ?? file.path) === comment.path,
    );
    const lines = hunks.flatMap(({ file, lines }) => (file === header?.file ? lines : []));
    const run = findQuote(lines, comment);
    const isAdrift = header ? comment.line !== null && run.length === 0 : comment.path !== null;
    if (run[0]) Object.assign(comment, { path: run[0].file.path, line: numberOf(run[0]) });
    const anchor = run.at(-1) ?? header;
    under.set(anchor, [...(under.get(anchor) ?? []), { kind: 'comment', file: header?.file, comment, isAdrift }]);
  }
  const placed: Row[] = under.get(undefined) ?? [];
  const beneath = (row: Row | undefined, side?: Side): CommentRow[] =>
    (row && under.get(row)?.map((each) => ({ ...each, side }))) ?? [];
  for (const row of rows) {
    if (row.kind !== 'pair') placed.push(row, ...beneath(row));
    else placed.push(row, ...beneath(row.old === row.new ? undefined : row.old, 'old'), ...beneath(row.new, 'new'));
  }
  return placed;
}
