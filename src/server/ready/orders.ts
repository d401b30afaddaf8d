import { EventEmitter } from 'node:events';
import type { Settings } from '../../config/settings.ts';
import { isPending } from '../../protocol/describe/ready.ts';
import type { MergeOptions } from '../../protocol/methods/landing.ts';
import type { ReadyMerge } from '../../protocol/methods/ready.ts';
import type { WhenReady } from '../../protocol/sessions.ts';
import type { QueuedTask } from '../backlog/records.ts';
import type { Notes } from '../panes/notes.ts';
import type { Terminals } from '../panes/terminals.ts';
import type { CallerFacts } from '../rpc/caller.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';

/** What was asked for. An environment and settings may hold secrets, so this is a note and never reaches the disk. */
export interface Order {
  caller: CallerFacts;
  options: MergeOptions;
  /** As they were then, so that no agent can change its own check. */
  settings: Settings;
  placedAtMs: number;
  /** A turn has ended since. */
  hasSeenTurn?: boolean;
}

export const ORDER_LOST = 'A crash or a shutdown came first.';

/** For a session's record, or a queued task. */
export function readyMergeOf({ name, whenReady }: Pick<QueuedTask, 'name' | 'whenReady'>): ReadyMerge[] {
  return whenReady ? [{ name, ...whenReady }] : [];
}

/** The merges that wait for their sessions to be ready. How each stands is in its session's record, or its queued task. */
export class ReadyOrders extends EventEmitter<{ placed: [Session]; withdrawn: [Session] }> {
  private readonly notes: Notes<unknown>;

  constructor(
    private readonly sessions: Sessions,
    private readonly terminals: Terminals,
  ) {
    super();
    this.notes = terminals.notesOf('ready/');
  }

  get pending(): Session[] {
    return this.sessions.all.filter(({ record }) => isPending(record.whenReady));
  }

  /** No session that has ended is still to be merged. One that runs keeps the server there anyway. */
  get isIdle(): boolean {
    return this.pending.every(({ isRunning }) => isRunning);
  }

  /** Undefined if the terminal server has ended since, as at a shutdown. */
  orderOf({ record }: Session): Order | undefined {
    return this.notesOf(record.id).get('order');
  }

  /** It takes the place of an earlier one. */
  async place(session: Session, order: Order, standing: Pick<WhenReady, 'state' | 'reason'>): Promise<void> {
    await this.terminals.address();
    this.withdraw(session);
    session.record.whenReady = { ...standing, failures: 0 };
    await Promise.all([this.notesOf(session.record.id).set('order', order), this.sessions.save()]);
    this.emit('placed', session);
  }

  /** Returns false if it has left the backlog meanwhile. Its session will have the same id, and so finds the order. */
  async placeAhead(task: QueuedTask, order: Order): Promise<boolean> {
    const { queued } = this.sessions;
    await this.terminals.address();
    if (!queued.find(task.id)) return false;
    task.whenReady = { state: 'waiting', reason: null, failures: 0 };
    await Promise.all([this.notesOf(task.id).set('order', order), queued.save()]);
    return true;
  }

  async withdrawAhead(tasks: QueuedTask[]): Promise<void> {
    for (const task of tasks) task.whenReady = null;
    if (tasks.length > 0) await this.sessions.queued.save();
  }

  noteTurn(session: Session): void {
    const order = this.orderOf(session);
    if (order) void this.notesOf(session.record.id).set('order', { ...order, hasSeenTurn: true });
  }

  update(session: Session, changes: Partial<WhenReady>): void {
    const { whenReady } = session.record;
    if (!whenReady || Object.entries(changes).every(([key, value]) => whenReady[key as keyof WhenReady] === value))
      return;
    Object.assign(whenReady, changes);
    if (!isPending(whenReady)) this.notesOf(session.record.id).forget();
    void this.sessions.save();
  }

  /** Cancels its merge too, if that has begun. */
  withdraw(session: Session): void {
    if (!session.record.whenReady) return;
    this.emit('withdrawn', session);
    this.remove(session);
  }

  remove({ record }: Session): void {
    if (!record.whenReady) return;
    record.whenReady = null;
    this.notesOf(record.id).forget();
    void this.sessions.save();
  }

  /** Forgets those of sessions that have gone, and gives up on the queued tasks whose orders have. */
  tidy(): void {
    const { queued } = this.sessions;
    // An undo may bring back one that was dropped.
    const ahead = [...queued.all, ...queued.dropped.map(({ task }) => task)].filter((task) =>
      isPending(task.whenReady),
    );
    const wanted = new Set([...this.pending.map(({ record }) => record), ...ahead].map(({ id }) => id));
    for (const id of this.notes.parts) if (!wanted.has(id)) this.notesOf(id).forget();
    for (const task of ahead)
      if (!this.notesOf(task.id).get('order')) task.whenReady = { state: 'gave-up', reason: ORDER_LOST, failures: 0 };
  }

  private notesOf(id: string): Notes<{ order: Order }> {
    return this.notes.part(id);
  }
}
