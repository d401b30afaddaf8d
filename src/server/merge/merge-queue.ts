import { EventEmitter } from 'node:events';
import { noop, throttle } from 'es-toolkit';
import { IN_HOOK_VARIABLE } from '../../base/environment.ts';
import { reportOf, SpinneyError } from '../../base/errors.ts';
import { Queue } from '../../base/queue.ts';
import { plural } from '../../base/text.ts';
import type { Settings } from '../../config/settings.ts';
import type {
  LandingEvents,
  MergeOptions,
  MergeResult,
  QueueItem,
  QueueState,
} from '../../protocol/methods/landing.ts';
import { messageWriter } from '../branch/messages.ts';
import { ProgramOutput } from '../checks/run-program.ts';
import { unlessAborted, until } from '../process/waiting.ts';
import type { Caller } from '../rpc/caller.ts';
import type { MergeServices } from './clean-up.ts';
import type { Setback } from './merge-job.ts';
import { PostMergeHooks } from './post-merge-hooks.ts';
import { type Batch, nextStack, type Pending, runRound } from './round.ts';
import { cancellation, StoredQueue } from './stored-queue.ts';

/** Live output is sent this often at most, and only about a screenful of it. */
const OUTPUT_EVERY_MS = 200;
const LIVE_OUTPUT_CHARS = 8000;
/** Sessions are read and cleaned up side by side, each with a few git commands at once. */
const MAX_SHELLS = 16;
const NO_STEP = { step: null, together: undefined };

type Outcome = Pick<QueueItem, 'state'> & Partial<Pick<QueueItem, 'result' | 'error' | 'targetFails'>>;

interface QueueEvents {
  change: [QueueState];
  output: [LandingEvents['queueOutput']];
  queued: [QueueItem];
  ended: [QueueItem];
  /** Its agent has been asked to put its failure right. */
  asked: [QueueItem];
}

/** Merges sessions in stacks, each on top of those before it. One that fails is set aside, and the rest go on. */
export class MergeQueue extends EventEmitter<QueueEvents> {
  readonly list: StoredQueue;
  /** How many merges have been taken back or reverted. */
  undone = 0;
  private readonly merges = new Queue();
  private readonly hooks = new PostMergeHooks();
  /** Each settles when an item has ended and that is on disk. */
  private readonly endings = new Map<QueueItem, Promise<void>>();
  private readonly pending = new Map<string, Pending>();
  private readonly closer = new AbortController();

  constructor(private readonly services: MergeServices) {
    super();
    this.list = new StoredQueue(services.repository, services.sessions, services.log);
    // Every UI listens.
    this.setMaxListeners(0);
  }

  get state(): QueueState {
    return { isRunning: this.pending.size > 0, items: this.list.items };
  }

  /** Fires when the server is leaving, for the programs that a sync or a push runs. */
  get closing(): AbortSignal {
    return this.closer.signal;
  }

  /** Nothing runs, and the last run is on disk. */
  get isIdle(): boolean {
    return this.merges.isIdle && this.endings.size === 0 && this.hooks.isIdle;
  }

  /** Resolves when each of these has had its turn. They go on if the client leaves. `continuesRun` keeps the list. */
  async submit(caller: Caller, sessions: string[], options: MergeOptions, continuesRun = false): Promise<QueueItem[]> {
    this.requireOpenTo(caller);
    if (this.pending.size > 0)
      caller.notify({ level: 'info', text: `Queued behind ${plural(this.pending.size, 'merge')}.` });
    const items = this.list.add(sessions, options, this.pending.size === 0 && !continuesRun);
    const [quickGit, shells] = caller.repository.git.withShellPool(MAX_SHELLS);
    shells.open();
    const batch: Batch = {
      quickGit,
      caller,
      settings: caller.settings(),
      messagesOf: messageWriter(caller),
      endings: new Queue(),
    };
    // Each item reports a failure.
    batch.settings.then((known) => Object.assign(batch, { known }), noop);
    const ended = items.map((item) => this.enqueue(item, batch));
    caller.repository.signal?.addEventListener('abort', () => void this.cancel(items.map(({ id }) => id)));
    for (const item of items) this.change(item, {});
    void this.list.save();
    await Promise.all(ended);
    shells.close();
    return items;
  }

  /** Resolves when they have ended. One whose target is already moving lands all the same. */
  async cancel(ids?: string[]): Promise<void> {
    if (!ids) this.hooks.cancel();
    const cancelled = (ids ?? [...this.pending.keys()]).flatMap((id) => this.pending.get(id) ?? []);
    for (const { aborter, round } of cancelled) for (const each of [aborter, round]) each?.abort();
    for (const each of cancelled.filter(({ item }) => item.state === 'waiting'))
      this.end(each, { state: 'cancelled', error: cancellation(each.item.name) });
    await until(this, 'change', () => cancelled.every(({ item }) => !this.pending.has(item.id)));
  }

  async close(): Promise<void> {
    this.closer.abort();
    await this.cancel();
    await this.merges.run(async () => {});
    await Promise.all(this.endings.values());
  }

  requireItem(id: string): QueueItem {
    const item = this.list.items.find((each) => each.id === id);
    if (item) return item;
    throw new SpinneyError('not-queued', 'That merge is no longer in the queue.', 'See what is: spinney queue');
  }

  outputOf({ id }: QueueItem): string[] {
    return this.pending.get(id)?.output.lines() ?? this.list.outputs[id] ?? [];
  }

  markAsked(item: QueueItem): Promise<void> {
    this.change(item, { asked: true });
    this.emit('asked', item);
    return this.list.save();
  }

  async rename(session: string, name: string): Promise<void> {
    const items = this.list.items.filter((item) => item.session === session);
    for (const item of items) this.change(item, { name });
    if (items.length > 0) await this.list.save();
  }

  /** Refuses whoever would wait for a turn that can never come. */
  requireOpenTo({ env }: Caller): void {
    if (this.closing.aborted)
      throw new SpinneyError('server-gone', 'The server is stopping.', 'Merge again in a moment.');
    if (!env[IN_HOOK_VARIABLE] || (this.pending.size === 0 && this.services.lock.isIdle)) return;
    throw new SpinneyError(
      'in-hook',
      'This was run by a hook or a check that Spinney is waiting for, so each would wait for the other.',
      `Have it run in the background, without ${IN_HOOK_VARIABLE}.`,
    );
  }

  /** Resolves when the item has ended. */
  private enqueue(item: QueueItem, batch: Batch): Promise<void> {
    return new Promise((end) => {
      const [aborter, output] = [new AbortController(), new ProgramOutput()];
      this.pending.set(item.id, { item, batch, aborter, output, progress: { overtaken: 0 }, end });
      this.emit('queued', item);
      void this.merges.run(() => this.serveWaiting());
    });
  }

  private get waiting(): Pending[] {
    return [...this.pending.values()].filter(({ item }) => item.state === 'waiting');
  }

  private async serveWaiting(): Promise<void> {
    for (let [next] = this.waiting; next; [next] = this.waiting) {
      const { item, batch, aborter } = next;
      const settings = batch.settings.catch(
        (error: unknown) => void (item.state === 'waiting' && this.fail(next, error)),
      );
      const inTheWay = [this.hooks.awaitedBy(batch, aborter.signal), unlessAborted(this.cleanUps(), aborter.signal)];
      await Promise.all(inTheWay).catch(() => {});
      const known = await settings;
      // One that was cancelled while it waited has ended already.
      if (known && item.state === 'waiting') await this.serve(nextStack(this.services, this.waiting), known);
    }
  }

  /** Of those that are named again, or that share their worktree with one that waits. */
  private cleanUps(): Promise<unknown> {
    const placeOf = ({ session }: QueueItem): unknown =>
      this.services.sessions.find(session ?? '')?.record.worktreeId ?? session;
    const wanted = new Set(this.waiting.map(({ item }) => placeOf(item)));
    return Promise.all([...this.endings].flatMap(([item, ending]) => (wanted.has(placeOf(item)) ? ending : [])));
  }

  /** Resolves when the target has moved, or will not. That is before the sessions have been cleaned up. */
  private async serve(stack: Pending[], settings: Settings): Promise<void> {
    for (const { item } of stack) this.change(item, { state: 'running' });
    const { signal, runHook, landed, rest } = await runRound(this.services, stack, settings, {
      countUndone: () => this.undone,
      begin: (some, step) => this.begin(some, step),
      print: (some, text) => this.print(some, text),
      fail: (pending, error, how) => this.fail(pending, error, how),
    });
    const batch = landed[0]?.pending.batch;
    const hooked = batch && runHook && this.hooks.run(batch, runHook, signal, () => tellOfDelay(batch));
    for (const { pending, cleanUp } of landed) {
      const outcome = async (): Promise<Outcome> => {
        await hooked;
        return this.merged(pending, await cleanUp());
      };
      this.finish(pending, outcome());
    }
    for (const pending of rest) this.putBack(pending);
  }

  private merged({ item, progress: { flakyOutput } }: Pending, result: MergeResult): Outcome {
    if (flakyOutput) this.list.outputs[item.id] = flakyOutput;
    return { state: 'merged', result: flakyOutput ? { ...result, flaky: true } : result };
  }

  private putBack(pending: Pending): void {
    const { item, aborter } = pending;
    Object.assign(pending, { round: undefined, output: new ProgramOutput() });
    if (aborter.signal.aborted) this.finish(pending, { state: 'cancelled', error: cancellation(item.name) });
    else this.change(item, { state: 'waiting', ...NO_STEP });
  }

  private fail(pending: Pending, error: unknown, how?: Setback): void {
    const { item } = pending;
    if (error instanceof SpinneyError) this.services.log.info(`merge refused: ${error.message}`);
    else this.services.log.error(`merging ${item.name}`, error);
    pending.round = undefined;
    // No longer waiting, though it ends only after those before it.
    item.state = 'running';
    this.list.outputs[item.id] = how?.output ?? pending.output.lines();
    this.finish(pending, { state: 'failed', error: reportOf(error), ...(how?.targetFails && { targetFails: true }) });
  }

  private finish(pending: Pending, outcome: Outcome | Promise<Outcome>): void {
    const { item, batch } = pending;
    if (item.step) this.change(item, NO_STEP);
    const end = async (): Promise<void> => {
      this.end(pending, await outcome);
      const saved = this.list.save();
      if (this.pending.size === 0) await saved;
    };
    this.endings.set(
      item,
      batch.endings.run(end).finally(() => this.endings.delete(item)),
    );
  }

  private begin(stack: Pending[], step: string | null): void {
    const together = step && stack.length > 1 ? stack.map(({ item }) => item.name) : undefined;
    for (const { item } of stack) if (item.step !== step) this.change(item, { step, together });
  }

  private print(stack: Pending[], text: string): void {
    for (const { output } of stack) output.add(text);
    this.sendOutput(stack);
  }

  private readonly sendOutput = throttle((stack: Pending[]): void => {
    const running = stack.filter(({ item }) => item.state === 'running');
    const lines = running[0]?.output.lines(LIVE_OUTPUT_CHARS);
    if (lines) this.emit('output', { items: running.map(({ item }) => item.id), lines });
  }, OUTPUT_EVERY_MS);

  private end({ item, batch, end }: Pending, outcome: Outcome): void {
    this.pending.delete(item.id);
    this.change(item, { ...outcome, ...NO_STEP }, batch.caller);
    this.emit('ended', item);
    end();
  }

  private change(item: QueueItem, changes: Partial<QueueItem>, asker = this.pending.get(item.id)?.batch.caller): void {
    Object.assign(item, changes);
    if (asker && !asker.signal.aborted) asker.emit('mergeProgress', item);
    this.emit('change', this.state);
  }
}

function tellOfDelay({ caller }: Batch): void {
  caller.notify({ level: 'info', text: 'Your post-merge hook will run when that of an earlier merge has ended.' });
}
