import { EventEmitter } from 'node:events';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { type ErrorReport, errorFrom, reportOf, SpinneyError } from '../../base/errors.ts';
import { statIfPresent } from '../../base/files.ts';
import { parseOrNothing, writeInFolder } from '../../base/state-file.ts';
import type { OperationEvent } from '../../protocol/methods/hosts.ts';
import type { Log } from '../process/log.ts';
import type { Caller, Resumable } from './caller.ts';

const VERSION = 1;
/** Only answers that no client has fetched pile up. The oldest go first. */
const MAX_RECEIPTS = 100;
/** More than a task may have unread. Beyond it the oldest events go, and the client sees the gap in their numbers. */
const MAX_BACKLOG_CHARS = 4_000_000;
/** A copy of a call can still be on its way, through the link that was given up. */
const MAX_FORGOTTEN = 1000;
/** A server that is leaving waits this long for answers to be stored. */
const CLOSING_MS = 2000;

/** Each server numbers a call's events above those of the server before it. */
const EVENTS_PER_SERVER = 2 ** 32;

interface Receipt {
  /** Absent if the server ended before the call did. */
  outcome?: { result: unknown } | { error: ErrorReport };
  events: OperationEvent[];
}

/** What became of calls, for a client that comes back after the server has left. A file for each token. */
class Receipts {
  constructor(private readonly folder: string) {}

  has(once: string): boolean {
    return existsSync(this.pathOf(once));
  }

  /** It does not wait, so that the call keeps its place among those of its connection. */
  begin(once: string): void {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    writeFileSync(this.pathOf(once), JSON.stringify({ version: VERSION, events: [] }), { mode: 0o600 });
  }

  async finish(once: string, receipt: Receipt): Promise<void> {
    await writeInFolder(this.pathOf(once), JSON.stringify({ version: VERSION, ...receipt }));
    const paths = (await readdir(this.folder)).map((name) => join(this.folder, name));
    if (paths.length <= MAX_RECEIPTS) return;
    const dated = await Promise.all(
      paths.map(async (path) => ({ path, at: (await statIfPresent(path))?.mtimeMs ?? 0 })),
    );
    const oldest = dated.sort((one, other) => other.at - one.at).slice(MAX_RECEIPTS);
    await Promise.all(oldest.map(({ path }) => rm(path, { force: true })));
  }

  /** One that cannot be read still shows that the call arrived. */
  async read(once: string): Promise<Receipt> {
    const stored = parseOrNothing<Receipt & { version: number }>(
      await readFile(this.pathOf(once), 'utf8').catch(() => ''),
    );
    return stored?.version === VERSION ? stored : { events: [] };
  }

  remove(once: string): Promise<void> {
    return rm(this.pathOf(once), { force: true });
  }

  private pathOf(once: string): string {
    return join(this.folder, `${once}.json`);
  }
}

/** A call that can outlive its connection, and be taken up by another. */
class ResumableCall extends EventEmitter<{ lost: []; found: []; stored: [] }> implements Resumable {
  /** Its client was on this machine and has left, so no one will ask for the answer. */
  isForsaken = false;
  private readonly backlog: string[] = [];
  private backlogChars = 0;

  constructor(
    readonly token: string,
    public caller: Caller,
    readonly begin: () => void,
    private count: number,
  ) {
    super();
    caller.signal.addEventListener('abort', this.onLost);
    this.tell({});
  }

  get events(): OperationEvent[] {
    return this.backlog.map((text) => JSON.parse(text));
  }

  /** The caller for the method itself. It never seems to leave, and its events are kept until they are fetched. */
  standInFor<C extends Caller>(caller: C): C {
    const emit: Caller['emit'] = (event, data) => this.tell({ event, data });
    const notify: Caller['notify'] = (notice) => emit('notice', notice);
    return { ...caller, signal: new AbortController().signal, emit, notify, resumable: this };
  }

  /** The connection before may be dead without our knowing it. */
  handTo(caller: Caller): void {
    this.release();
    this.caller = caller;
    this.isForsaken = false;
    caller.signal.addEventListener('abort', this.onLost);
    this.emit('found');
  }

  release(): void {
    this.caller.signal.removeEventListener('abort', this.onLost);
  }

  private readonly onLost = (): void => {
    this.isForsaken = !this.caller.isRelayed;
    this.emit('lost');
  };

  private tell(what: Pick<OperationEvent, 'event' | 'data'>): void {
    const event = { once: this.token, number: this.count++, ...what };
    // As text, since a method goes on changing the objects that it reports.
    const text = JSON.stringify(event);
    this.backlog.push(text);
    this.backlogChars += text.length;
    while (this.backlogChars > MAX_BACKLOG_CHARS) this.backlogChars -= this.backlog.shift()?.length ?? 0;
    this.caller.emit('operation', event);
  }
}

function replay(caller: Caller, events: OperationEvent[], heard: number): void {
  for (const event of events) if (event.number >= heard) caller.emit('operation', event);
}

/** The calls that carry a `once` token. Each runs once and to its end, and its answer is kept until it has arrived. */
export class IdempotentCalls {
  private readonly running = new Map<
    string,
    { call: ResumableCall; answer: Promise<unknown>; stored: Promise<void> }
  >();
  private readonly forgotten: string[] = [];
  private readonly receipts: Receipts;
  private storing = 0;

  constructor(
    stateDir: string,
    private readonly log: Log,
  ) {
    this.receipts = new Receipts(join(stateDir, 'receipts'));
  }

  get isIdle(): boolean {
    return this.running.size === 0;
  }

  get isStoring(): boolean {
    return this.storing > 0;
  }

  /** A job says itself when it has begun, since until then it can be run afresh. */
  run<C extends Caller>(caller: C, once: string, job: (caller: C) => unknown, isJob: boolean): Promise<unknown> {
    if (this.forgotten.includes(once))
      throw new SpinneyError('usage', 'That call has been answered already.', 'Give each call a token of its own.');
    if (this.running.has(once) || this.receipts.has(once)) return this.answerTo(caller, once);
    if (!isJob) this.begin(once);
    return this.start(caller, once, job, 0);
  }

  /** For a job that other servers have worked on. Returns false if the last of them had stored its answer. */
  async carryOn<C extends Caller>(
    caller: C,
    once: string,
    job: (caller: C) => unknown,
    servers: number,
  ): Promise<boolean> {
    if ((await this.receipts.read(once)).outcome) return false;
    // Its client hears of a failure when it comes back.
    this.start(caller, once, job, servers * EVENTS_PER_SERVER).catch(() => {});
    return true;
  }

  /** Undefined if no such call has arrived. */
  recall(caller: Caller, once: string, heard: number): Promise<unknown> | undefined {
    const call = this.running.get(once)?.call;
    if (!call && !this.receipts.has(once)) return undefined;
    replay(caller, call?.events ?? [], heard);
    call?.handTo(caller);
    return this.answerTo(caller, once, heard);
  }

  async forget(once: string): Promise<void> {
    if (this.forgotten.push(once) > MAX_FORGOTTEN) this.forgotten.shift();
    await this.running.get(once)?.stored;
    await this.receipts.remove(once);
  }

  async close(): Promise<void> {
    const stored = Promise.all([...this.running.values()].map((each) => each.stored));
    await Promise.race([stored, delay(CLOSING_MS, undefined, { ref: false })]);
  }

  private begin(once: string): void {
    try {
      this.receipts.begin(once);
    } catch (error) {
      // On a full disk, this may be the very call that makes room.
      this.log.error('keeping a receipt', error);
    }
  }

  private start<C extends Caller>(
    caller: C,
    once: string,
    job: (caller: C) => unknown,
    firstEvent: number,
  ): Promise<unknown> {
    const note = (error: unknown): void => this.log.error('keeping a receipt', error);
    const call = new ResumableCall(once, caller, () => this.begin(once), firstEvent);
    const answer = (async () => (await job(call.standInFor(caller))) ?? null)();
    const store = async (outcome: Receipt['outcome']): Promise<void> => {
      this.storing++;
      const keeping = call.isForsaken
        ? this.receipts.remove(once)
        : this.receipts.finish(once, { outcome, events: call.events });
      await keeping.catch(note);
      this.storing--;
      call.emit('stored');
      call.release();
      this.running.delete(once);
    };
    const stored = answer.then(
      (result) => store({ result }),
      (error: unknown) => store({ error: reportOf(error) }),
    );
    this.running.set(once, { call, answer, stored });
    return answer;
  }

  private async answerTo(caller: Caller, once: string, heard = 0): Promise<unknown> {
    const running = this.running.get(once);
    if (running) return running.answer;
    const { outcome, events } = await this.receipts.read(once);
    replay(caller, events, heard);
    if (outcome && 'result' in outcome) return outcome.result;
    if (outcome) throw errorFrom(outcome.error);
    throw new SpinneyError(
      'cut-off',
      'The server ended in the middle of that. No work is lost, and it was not tried again.',
      'See how far it got with "spinney ls" and "spinney history".',
    );
  }
}
