import { reportOf } from '../../base/errors.ts';
import { Timers } from '../../base/timers.ts';
import { describeReadyMerge, isPending } from '../../protocol/describe/ready.ts';
import { describeMerge, isFixable } from '../../protocol/describe/results.ts';
import type { QueueItem } from '../../protocol/methods/landing.ts';
import { agentOf } from '../agents/conversation.ts';
import { SETTLE_MS } from '../agents/turns.ts';
import { askToFix } from '../branch/ask-to-fix.ts';
import { cancelledBy } from '../rpc/caller.ts';
import { checkPermission } from '../rpc/permissions.ts';
import { absentRequest } from '../rpc/request.ts';
import type { Request, Services } from '../services.ts';
import type { Session } from '../sessions/session.ts';
import { ORDER_LOST, type Order, readyMergeOf } from './orders.ts';
import { isAtWork, readReadiness } from './signs.ts';

/** How often a merge may fail. Each but the last costs a turn of the agent's. */
const MAX_TRIES = 3;

/** One look at a session, and the merge and the prompt that may follow from it. */
interface Attempt {
  aborter: AbortController;
  isMerging?: boolean;
  /** Something has happened since it began, which calls for another. */
  isOutdated?: boolean;
}

/** Merges each session that has an order when it has finished, and has its agent fix what keeps it from landing. */
export class Lander {
  private readonly timers = new Timers();
  private readonly attempts = new Map<Session, Attempt>();
  /** How each session stood when it was last looked at. */
  private readonly seen = new WeakMap<Session, string>();
  private lastMergeEndedAtMs = 0;

  constructor(private readonly services: Services) {
    const { sessions, merges, readyOrders } = services;
    for (const session of sessions.all) this.follow(session);
    sessions.on('open', (session) => this.follow(session));
    readyOrders.on('withdrawn', (session) => this.attempts.get(session)?.aborter.abort());
    readyOrders.on('placed', (session) => this.lookLater(session));
    merges.on('queued', (item) => this.onQueued(item)).on('ended', (item) => this.onMergeEnded(item));
  }

  /** Call it once the sessions have been reclaimed. */
  start(): void {
    this.services.sessions.on('change', () => this.onChange());
    this.onChange();
  }

  private follow(session: Session): void {
    const { readyOrders } = this.services;
    session.on('turn', ({ phase }) => {
      if (session.record.whenReady?.state === 'gave-up' && phase === 'begin') readyOrders.remove(session);
      if (!isPending(session.record.whenReady)) return;
      if (phase === 'end') readyOrders.noteTurn(session);
      else this.holdBack(session);
      this.lookLater(session);
    });
  }

  private onChange(): void {
    const { sessions, readyOrders } = this.services;
    readyOrders.tidy();
    for (const session of readyOrders.pending) {
      const isBusy = isAtWork(sessions, session);
      const standing = JSON.stringify([isBusy, session.state, session.detail]);
      if (this.seen.get(session) === standing) continue;
      this.seen.set(session, standing);
      // A merge that has landed ends the program itself.
      if (isBusy && session.isAlive === session.isRunning) this.holdBack(session);
      this.lookLater(session);
    }
  }

  /** What a further turn writes must not land. */
  private holdBack(session: Session): void {
    const attempt = this.attempts.get(session);
    if (attempt?.isMerging) attempt.aborter.abort();
    if (session.record.whenReady?.state === 'held')
      this.services.readyOrders.update(session, { state: 'waiting', reason: null });
  }

  /** Whoever merges it by hand has heard that it was given up. */
  private onQueued({ session: id }: QueueItem): void {
    const session = this.services.sessions.find(id ?? '');
    if (session?.record.whenReady?.state === 'gave-up') this.services.readyOrders.remove(session);
  }

  /** Also for a merge that the user has made by hand meanwhile. */
  private onMergeEnded({ session: id, state }: QueueItem): void {
    this.lastMergeEndedAtMs = Date.now();
    const session = this.services.sessions.find(id ?? '');
    if (session && state === 'merged') this.services.readyOrders.remove(session);
  }

  /** By then a late hook has been heard, and a prompt that was queued has begun its turn. */
  private lookLater(session: Session): void {
    const { id } = session.record;
    const underWay = this.attempts.get(session);
    if (underWay) underWay.isOutdated = true;
    this.timers.cancel(id);
    if (!underWay) this.timers.after(id, SETTLE_MS, () => void this.look(session));
  }

  private async look(session: Session): Promise<void> {
    const { sessions, merges, retirement, log } = this.services;
    if (!sessions.isOpen(session) || !isPending(session.record.whenReady) || merges.closing.aborted) return;
    const attempt: Attempt = { aborter: new AbortController() };
    this.attempts.set(session, attempt);
    try {
      await retirement.around(() => this.advance(session, attempt));
    } catch (error) {
      log.error(`merging ${session.record.name} when ready`, error);
      if (!attempt.aborter.signal.aborted) this.giveUp(session, reportOf(error).message);
    }
    this.attempts.delete(session);
    if (attempt.isOutdated) this.lookLater(session);
  }

  private async advance(session: Session, attempt: Attempt): Promise<void> {
    const { sessions, meters, readyOrders } = this.services;
    const readiness = await readReadiness(sessions, meters, session);
    if (attempt.isOutdated || attempt.aborter.signal.aborted) return;
    const order = readyOrders.orderOf(session);
    const { kind } = readiness;
    const reason = 'reason' in readiness ? readiness.reason : null;
    if (reason && (kind === 'over' || (kind === 'interrupted' && order?.hasSeenTurn))) this.giveUp(session, reason);
    else if (!order) this.giveUp(session, ORDER_LOST);
    else if (kind === 'finished') await this.merge(session, order, attempt);
    else if (reason) this.hold(session, reason);
    else readyOrders.update(session, { state: 'waiting', reason });
  }

  /** Alerts have left the end of its turn for us to tell. */
  private hold(session: Session, reason: string): void {
    const { readyOrders, alerts } = this.services;
    const { whenReady, unseenSince } = session.record;
    const isNews = whenReady?.state !== 'held' && unseenSince !== null;
    readyOrders.update(session, { state: 'held', reason });
    if (isNews) for (const merge of readyMergeOf(session.record)) alerts.tell(session, describeReadyMerge(merge));
  }

  private async merge(session: Session, order: Order, attempt: Attempt): Promise<void> {
    const { services } = this;
    const { merges, readyOrders, alerts } = services;
    const { id } = session.record;
    const { signal } = attempt.aborter;
    const asker = cancelledBy(absentRequest(services, order.caller), signal);
    attempt.isMerging = true;
    // Its children have its own target by now, and it may have had no permission to merge into that.
    if (order.caller.asker && !asker.session() && !(await asker.settings()).agentsMay?.includes('merge'))
      return this.giveUp(session, 'The agent that asked for it is gone.');
    // The user may have taken that permission back.
    await checkPermission(services, asker, 'mergeWhenReady', { ...order.options, session: id });
    if (signal.aborted) return;
    readyOrders.update(session, { state: 'merging', reason: null });
    // Orders that waited at the same time are one run, so that the queue has the result of each.
    const continuesRun = order.placedAtMs < this.lastMergeEndedAtMs;
    const [item] = await merges.submit(
      { ...asker, settings: async () => order.settings },
      [id],
      order.options,
      continuesRun,
    );
    attempt.isMerging = false;
    if (item?.result) return alerts.tell(session, describeMerge(item.result));
    if (merges.closing.aborted) return;
    if (signal.aborted) readyOrders.update(session, { state: 'waiting' });
    else if (item?.state === 'failed') await this.handOver(session, item, asker, order, attempt);
    // Someone has cancelled it in the queue.
    else readyOrders.remove(session);
  }

  /** Gives a failure to the agent, if that may help. */
  private async handOver(
    session: Session,
    item: QueueItem,
    asker: Request,
    { settings: { checkCommand } }: Order,
    attempt: Attempt,
  ): Promise<void> {
    const { readyOrders } = this.services;
    const failures = (session.record.whenReady?.failures ?? 0) + 1;
    const cause = item.error?.message ?? '';
    readyOrders.update(session, { state: 'waiting', failures });
    if (!isFixable(item) || !canBeAsked(session)) return this.giveUp(session, cause);
    if (failures >= MAX_TRIES) return this.giveUp(session, `It failed ${failures} times. ${cause}`);
    const settings: Request['settings'] = async () => ({ ...(await asker.settings()), checkCommand });
    const request = { ...asker, settings, signal: attempt.aborter.signal };
    await askToFix(this.services, request, { item: item.id });
    attempt.isOutdated = true;
  }

  private giveUp(session: Session, reason: string): void {
    const { readyOrders, inbox, alerts } = this.services;
    const { name, whenReady } = session.record;
    if (!isPending(whenReady)) return;
    const message = `Gave up merging ${name}. ${reason}`;
    readyOrders.update(session, { state: 'gave-up', reason });
    inbox.noteGivenUp(session, message, `When its work is done: spinney merge ${name}`);
    alerts.tell(session, message);
  }
}

/** A plain command would take a prompt for its input, and a shell for commands. */
function canBeAsked({ record, isRunning, hasTurns }: Session): boolean {
  const { profile, isShell, runsAsTyped } = agentOf(record);
  return !isShell && (isRunning ? hasTurns : !!profile.promptArgs && !runsAsTyped);
}
