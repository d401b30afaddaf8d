import { EventEmitter } from 'node:events';
import type { Settings } from '../../config/settings.ts';
import { isPending } from '../../protocol/describe-ready.ts';
import type { MergeOptions } from '../../protocol/methods/landing.ts';
import type { ReadyMerge } from '../../protocol/methods/ready.ts';
import type { WhenReady } from '../../protocol/sessions.ts';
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

export function readyMergeOf({ record: { name, whenReady } }: Session): ReadyMerge[] {
  return whenReady ? [{ name, ...whenReady }] : [];
}

/** The merges that wait for their sessions to be ready. How each stands is in its session's record. */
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

  /** Forgets those of sessions that have gone. */
  tidy(): void {
    for (const id of this.notes.parts)
      if (!isPending(this.sessions.find(id)?.record.whenReady ?? null)) this.notesOf(id).forget();
  }

  private notesOf(id: string): Notes<{ order: Order }> {
    return this.notes.part(id);
  }
}
