import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { type ErrorReport, reportOf } from '../../src/base/errors.ts';
import type { Client } from '../../src/client/client.ts';
import type { Method, Params, Results } from '../../src/protocol/api.ts';
import type { HistoryEntry } from '../../src/protocol/methods/landing.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { isRunning } from '../support/scenario.ts';
import type { Dice } from './dice.ts';
import { type Edit, filesAt, type Model, SHARED_FILES, USERS_FILE } from './work-model.ts';

/** Runs each line that is typed. A hang-up lets the line finish, so that any lock left behind is Spinney's. */
export const AGENT = `echo $$ > "$HOME/$SPINNEY_SESSION.pid"
while read -r line; do (trap '' HUP; eval "$line") || exit 0; done`;

/** What clients that race each other, and a user who is in the way, may fairly be told. */
const FAIR_REFUSALS = [
  'server-gone',
  'unknown-session',
  'running',
  'not-running',
  'has-work',
  'kept',
  'busy',
  'conflict',
  'check-failed',
  'target-blocked',
  'target-busy',
  'target-moved',
  'nothing-to-undo',
];

const MAX_OPEN = 6;
const POLL_MS = 10;
/** An agent may be gone before it is seen. Giving up on one loses a step, and fails nothing. */
const MAX_POLLS = 200;

function scriptFor({ id, kind, file }: Edit): string {
  if (kind === 'deletion') return `rm ${file}`;
  return `mkdir -p ${dirname(file)} && echo ${id} >> ${file}${kind === 'staged' ? ` && { git add ${file}; :; }` : ''}`;
}

/** One client, which does one thing at a time. */
export class Actor {
  constructor(
    private readonly label: string,
    private readonly box: Sandbox,
    private readonly model: Model,
    private readonly client: Client,
    private readonly dice: Dice,
  ) {}

  async step(): Promise<void> {
    const { dice, model } = this;
    const { size } = model.open;
    if (size < 2) return this.new();
    const room = size < MAX_OPEN ? 1 : 0;
    const weights = {
      new: 3 * room,
      fork: 2 * room,
      edit: 9,
      commit: 3,
      merge: 6,
      discard: 2,
      undo: 4,
      sweep: 1,
      end: 1,
    };
    await this[dice.weighted(weights)](dice.pick([...model.open]));
  }

  async new(): Promise<void> {
    const name = this.model.newSession();
    if (!(await this.call('new', { name, command: ['agent'] }, name))) return;
    this.model.open.add(name);
    if (!this.dice.oneIn(5)) await this.edit(name);
  }

  async fork(session: string): Promise<void> {
    const name = this.model.newFork(session);
    if (await this.call('fork', { session, name })) this.model.open.add(name);
    this.model.share(session);
  }

  edit(session: string): Promise<void> {
    const edit = this.model.newEdit(session, this.dice);
    return this.type(session, edit.id, scriptFor(edit));
  }

  commit(session: string): Promise<void> {
    const id = this.model.newId('c');
    return this.type(session, id, `git add -A && git commit -qm ${id}`);
  }

  async end(session: string): Promise<void> {
    if (this.dice.oneIn(2)) await this.call('stop', { session });
    else await this.call('send', { session, text: 'exit 1\r', enter: false });
  }

  async merge(first: string): Promise<void> {
    const { dice, model } = this;
    const odds = dice.pick([1, 2, 6]);
    const sessions = [first, ...[...model.open].filter((name) => name !== first && dice.oneIn(odds))];
    const strategy = dice.pick(['merge', 'squash', 'rebase'] as const);
    await this.mergeAll({ sessions, strategy, keep: dice.oneIn(4), each: dice.oneIn(6) });
    // Later, the target has mostly moved on, and cannot be moved back.
    if (dice.oneIn(3)) await this.undoEntry(undefined, dice.weighted({ 'take-back': 2, revert: 1 }));
  }

  async mergeAll(params: Params<'mergeAll'>): Promise<void> {
    const { model } = this;
    const edits = params.sessions.map((name) => model.editsOf(name));
    const { items = [] } = (await this.call('mergeAll', params)) ?? {};
    for (const [index, { name, result, error }] of items.entries()) {
      if (error) this.refused(`merge ${name}`, error);
      else this.note(`merge ${name}: ${result.commit?.slice(0, 7) ?? 'nothing new'}, kept: ${result.kept}`);
      if (result?.commit) model.merges.push({ name, commit: result.commit, edits: edits[index] });
      if (result && !result.kept) model.open.delete(name);
    }
  }

  async discard(session: string): Promise<void> {
    if (await this.call('discard', { session, confirmed: !this.dice.oneIn(4) })) this.model.open.delete(session);
  }

  async undo(): Promise<void> {
    const { dice } = this;
    const { entries = [] } = (await this.call('history', {})) ?? {};
    const entry = dice.oneIn(2)
      ? undefined
      : dice.pick(entries.filter(({ cause }) => cause !== 'rollback').slice(0, 4));
    const merge = dice.weighted({ 'take-back': 3, revert: entry?.merge === null ? 0 : 2, leave: 1 });
    await this.undoEntry(entry, merge);
  }

  /** Without an entry, the last. */
  private async undoEntry(entry: HistoryEntry | undefined, merge: Params<'undo'>['merge']): Promise<void> {
    const { model } = this;
    const undone = await this.call('undo', { id: entry?.id, merge }, `${merge} ${entry?.name ?? 'the last'}`);
    if (merge !== 'leave') model.noteUndo();
    if (!undone) return;
    this.note(`${undone.name} is back, merge: ${undone.merge?.outcome}`);
    model.open.add(undone.name);
  }

  async sweep(): Promise<void> {
    const { items = [] } = (await this.call('sweep', {})) ?? {};
    for (const { name } of items.filter(({ removed }) => removed)) {
      this.note(`swept ${name}`);
      this.model.open.delete(name);
    }
  }

  /** Has a session's agent run a line, as other clients merge, fork or discard it. */
  private async type(session: string, id: string, script: string): Promise<void> {
    const isUp = () => isRunning(Number(filesAt(this.box.home)(`${session}.pid`)));
    if (!isUp() && !(await this.call('resume', { session }))) return;
    await this.until(isUp);
    const text = `${script} && echo ${id} >> "$HOME/done"; :\r`;
    if ((await this.call('send', { session, text, enter: false }, `${session}: ${script}`)) === undefined) return;
    await this.until(() => this.model.done.has(id) || !isUp());
  }

  private async until(condition: () => boolean): Promise<void> {
    for (let polls = 0; polls < MAX_POLLS && this.client.isOpen && !condition(); polls++) await delay(POLL_MS);
  }

  /** Gives nothing if the call is fairly refused. */
  private async call<M extends Method>(
    method: M,
    params: Params<M>,
    words = JSON.stringify(params),
  ): Promise<Results[M] | undefined> {
    this.note(`${method} ${words}`);
    try {
      return await this.client.call(method, params);
    } catch (error) {
      const report = reportOf(error);
      if (report.code === 'unknown-session' && 'session' in params) this.model.open.delete(params.session);
      return void this.refused(method, report);
    }
  }

  private refused(what: string, { code, message, hint, details = [] }: ErrorReport): void {
    const text = `${what} refused (${code}): ${[message, ...details].join(' | ')}`;
    this.note(code === 'server-gone' ? `${what} was cut off` : text);
    if (!FAIR_REFUSALS.includes(code) || !hint) throw new Error(`Not a clear refusal: ${text}`);
  }

  private note(text: string): void {
    this.model.steps.push(`${this.label}: ${text}`);
  }
}

/**
 * The user, at work in the main checkout. They leave git alone while it is `moving` the target, and the shared files
 * until all is `quiet`, since git cannot guard a file while it writes it.
 */
export function editMainCheckout(box: Sandbox, model: Model, dice: Dice, moment: 'moving' | 'busy' | 'quiet'): void {
  const id = model.newId('u');
  const isQuiet = moment === 'quiet';
  const kind = dice.pick(['tracked', 'tracked', 'untracked', 'staged', 'ignored'] as const);
  const tracked = isQuiet ? dice.pick(SHARED_FILES) : USERS_FILE;
  const file = { tracked, untracked: `${id}.txt`, staged: `${id}.txt`, ignored: `notes/${id}.txt` }[kind];
  mkdirSync(dirname(join(box.repo, file)), { recursive: true });
  appendFileSync(join(box.repo, file), `${id}\n`);
  const isStaged = kind === 'staged' && moment !== 'moving' && succeeds(box, 'add', file);
  model.usersEdits.push({ id, file, kind: kind === 'staged' && !isStaged ? 'untracked' : kind });
  model.steps.push(`user: adds ${id} to ${file}${isStaged ? ', staged' : ''}`);
  if (!dice.oneIn(isQuiet ? 2 : 4) || moment === 'moving') return;
  const files = isQuiet ? ['shared', USERS_FILE] : [USERS_FILE];
  if (succeeds(box, 'commit', '--quiet', '-m', id, '--', ...files)) model.steps.push(`user: commits ${files}`);
}

/** The user's git may meet a lock of the server's, or have nothing to do. */
function succeeds(box: Sandbox, ...args: string[]): boolean {
  try {
    box.git(...args);
    return true;
  } catch {
    return false;
  }
}
