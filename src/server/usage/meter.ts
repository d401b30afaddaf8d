import { isDeepStrictEqual } from 'node:util';
import type { Conversation } from '../../agents/profile.ts';
import { describeAction } from '../../agents/usage/doing.ts';
import type { Metering } from '../../agents/usage/metering.ts';
import { Queue } from '../../base/queue.ts';
import { Timers } from '../../base/timers.ts';
import { ownConversation } from '../agents/conversation.ts';
import type { Log } from '../process/log.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { catchUp } from './catch-up.ts';
import { close, type Ledger, ledgerSchema } from './ledger.ts';

/** An agent writes its transcript a little after it gives a sign. */
const AFTER_SIGN_MS = 150;
/** It gives no sign when it starts a tool, so its files are looked at this often while it works. */
const INTERVAL_MS = 1000;

/** Follows what one session's agent uses and does. It does nothing while the agent rests. */
export class Meter {
  private readonly reads = new Queue();
  private readonly timers = new Timers();
  private waiting?: Promise<void>;
  /** Its state has changed since the last reading. */
  private hasMoved = true;
  private hasFailed = false;

  constructor(
    private readonly session: Session,
    private readonly metering: Metering,
    /** The session's own. */
    private readonly folder: string,
    private readonly sessions: Sessions,
    private readonly log: Log,
  ) {
    const onMove = (): void => {
      this.hasMoved = true;
      this.onSign();
    };
    session.on('launch', onMove).on('state', onMove);
    // First, so that a new conversation is saved along with the record that names it.
    session.prependListener('change', () => this.onSign());
    session.on('over', () => {
      this.hasMoved = true;
      void this.read();
    });
    // The last server may have died before it had read all.
    if (session.isRunning || session.record.ledger?.isOpen) this.onSign();
  }

  /** Resolves when all that the agent has written by now is in the ledger. */
  read(): Promise<void> {
    this.waiting ??= this.reads.run(() => {
      this.waiting = undefined;
      return this.readOnce().catch((error: unknown) => {
        if (!this.hasFailed) this.log.error(`reading the usage of ${this.session.record.name}`, error);
        this.hasFailed = true;
      });
    });
    return this.waiting;
  }

  /** Undefined until its program has started. */
  private get ledger(): Ledger | undefined {
    const { record } = this.session;
    if (record.firstStart !== null) record.ledger ??= ledgerSchema.parse({ since: record.firstStart });
    return record.ledger ?? undefined;
  }

  private onSign(): void {
    const { session, ledger } = this;
    if (!ledger || !(session.isRunning || ledger.isOpen)) return;
    ledger.isOpen = true;
    if (session.record.conversation?.isReported) this.follow(ledger, session.record.conversation);
    this.timers.after('sign', AFTER_SIGN_MS, () => {
      void this.read();
      // Once more, even if it rests, in case it was slow to write.
      this.timers.cancel('again');
      if (session.pid !== null) this.readAgain();
    });
  }

  private readAgain(): void {
    const { session } = this;
    this.timers.after('again', INTERVAL_MS, () => {
      void this.read();
      if (session.pid !== null && (session.state === 'working' || session.isTask)) this.readAgain();
    });
  }

  private follow({ conversations }: Ledger, { id, transcript }: Conversation): void {
    if (transcript && transcript !== conversations.at(-1)?.transcript) conversations.push({ id, transcript });
  }

  private async readOnce(): Promise<void> {
    const { session, sessions, ledger, hasMoved } = this;
    if (!ledger) return;
    const shown = (): unknown => [session.usage, session.doing];
    const before = shown();
    // A program that an earlier server started has no pid here until it is reclaimed.
    const isOver = session.pid === null && (!session.isRunning || !!session.launched);
    this.hasMoved = false;
    if (hasMoved) await this.findConversation(ledger);
    const latest = await catchUp(ledger, this.metering, this.folder);
    if (latest)
      session.lastAction = { text: describeAction(latest.action, session.launched?.cwd ?? '/'), time: latest.time };
    if (hasMoved) await this.lookForLimit(ledger);
    if (isOver && session.pid === null) close(ledger);
    const hasChanged = !isDeepStrictEqual(shown(), before);
    // In the middle of a turn nothing needs saving, since the next server would read the same lines.
    if (isOver || (hasChanged && session.state !== 'working')) await sessions.save();
    else if (hasChanged) sessions.emit('change');
  }

  /** Where no hook has named its transcript, that has to be looked for. */
  private async findConversation(ledger: Ledger): Promise<void> {
    const { session, sessions } = this;
    const { cwd, env } = session.launched ?? {};
    if (!cwd || !env || session.record.conversation?.isReported) return;
    // Without an id that means a search through all of the agent's transcripts, which a hook is likely to spare us.
    if (!session.record.conversation && session.pid !== null && session.hadHooks) return;
    const found = await ownConversation(session.record, { cwd, env }, sessions.hasFolderToItself(session));
    if (found && !session.record.conversation?.isReported) this.follow(ledger, found);
  }

  private async lookForLimit(ledger: Ledger): Promise<void> {
    const { session, metering } = this;
    const mayShow = session.state === 'needs-input' || (session.isTask && session.pid === null);
    if (!mayShow || !metering.limitOn) return;
    const screen = await session.read(session.isTask).catch(() => undefined);
    ledger.limit = metering.limitOn(screen?.text ?? '', Date.now()) ?? ledger.limit;
  }
}
