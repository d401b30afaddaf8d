import { setTimeout as delay } from 'node:timers/promises';
import { errorFrom, reportOf, SpinneyError } from '../../../base/errors.ts';
import type { OperationEvent } from '../../../protocol/hosts/methods.ts';
import type { Log } from '../../process/log.ts';
import type { Caller } from '../caller.ts';
import type { Answer, Receipts } from './receipts.ts';
import { ResumableCall } from './resumable-call.ts';

/** A copy of a call can still be on its way, through the link that was given up. */
const MAX_FORGOTTEN = 1000;
/** A server that is leaving waits this long for answers to be stored. */
const CLOSING_MS = 2000;

interface Running {
  call: ResumableCall;
  answer: Promise<unknown>;
  stored: Promise<void>;
}

function replay(caller: Caller, events: OperationEvent[], heard: number): void {
  for (const event of events) if (event.number >= heard) caller.emit('operation', event);
}

/** The calls that carry a `once` token. Each runs once and to its end, and its answer is kept until it has arrived. */
export class IdempotentCalls {
  private readonly running = new Map<string, Running>();
  private readonly forgotten: string[] = [];

  constructor(
    private readonly receipts: Receipts,
    private readonly log: Log,
  ) {}

  get isIdle(): boolean {
    return this.running.size === 0;
  }

  run<C extends Caller>(caller: C, once: string, job: (caller: C) => unknown): Promise<unknown> {
    if (this.forgotten.includes(once))
      throw new SpinneyError('usage', 'That call has been answered already.', 'Give each call a token of its own.');
    if (this.running.has(once) || this.receipts.has(once)) return this.answerTo(caller, once);
    const note = (error: unknown): void => this.log.error('keeping a receipt', error);
    try {
      this.receipts.begin(once);
    } catch (error) {
      // On a full disk, this may be the very call that makes room.
      note(error);
    }
    const call = new ResumableCall(once, caller);
    const answer = (async () => job(call.standInFor(caller)))();
    const store = async (outcome: Answer): Promise<void> => {
      await this.receipts.finish(once, { outcome, events: call.events }).catch(note);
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
