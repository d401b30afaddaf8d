import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { pick } from 'es-toolkit';
import { lastWordsOn } from '../../agents/dialogs/screen.ts';
import { oneLine, plural } from '../../base/text.ts';
import { Timers } from '../../base/timers.ts';
import { gistOf } from '../../protocol/describe/inbox.ts';
import { isFixable } from '../../protocol/describe/results.ts';
import type { Happening } from '../../protocol/methods/inbox.ts';
import type { QueueItem } from '../../protocol/methods/landing.ts';
import { describeInterrupted } from '../../protocol/sessions.ts';
import { agentOf } from '../agents/conversation.ts';
import type { Following } from '../following/following.ts';
import type { MergeQueue } from '../merge/merge-queue.ts';
import type { Alerts } from '../panes/alerts.ts';
import { type Outcome, SUBAGENT } from '../sessions/records.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { settledDialogOf } from './dialog.ts';

/** Beyond this many, the oldest are forgotten. */
const MAX_HAPPENINGS = 200;
/** How much is kept of the end of a failed check's output. */
const MAX_OUTPUT_CHARS = 20_000;
/** A program may say that it rests before it has drawn its last words. */
const DRAWING_MS = 300;

function outcomeOf({ state, record, watch, lastMessage }: Session, exitCode = record.exitCode): Outcome {
  const failure = state === 'idle' ? watch?.reading?.detail : exitCode ? `exited with ${exitCode}` : undefined;
  return {
    kind: failure ? 'failed' : 'finished',
    summary: failure ? oneLine(failure) : gistOf(lastMessage ?? ''),
    message: lastMessage,
  };
}

/** Keeps what each session needs up to date, and notes what has happened. */
export class Inbox {
  private readonly timers = new Timers();
  /** For each session that asks something, what had been heard of it when its dialog was last read. */
  private readonly readAt = new WeakMap<Session, { heard: string; redraws?: number }>();
  /** The reading of a session's last words that is under way. */
  private readonly readings = new WeakMap<Session, Promise<void>>();

  constructor(
    private readonly sessions: Sessions,
    alerts: Alerts,
    private readonly merges: MergeQueue,
    following: Following,
  ) {
    for (const session of sessions.all) this.follow(session);
    sessions.on('open', (session) => this.follow(session));
    sessions.on('change', () => this.lookAtDialogs());
    sessions.on('exit', (session, code) => this.onExit(session, code));
    sessions.on('interrupted', (session) => this.onInterrupted(session));
    alerts.on('rest', (session) => this.onRest(session));
    merges.on('queued', (item) => this.onQueued(item)).on('ended', (item) => this.onMerged(item));
    merges.on('asked', (item) => this.onQueued(item));
    following.on('need', (session, { kind, summary }) => {
      const { name } = session.record;
      if (kind === 'merged' || kind === 'checks-failed')
        this.note(name, { kind: kind === 'merged' ? 'landed' : 'failed', summary });
      alerts.tell(session, `${name}: ${summary}`);
    });
  }

  /** Resolves when a session's outcome has all that its screen has to add. */
  async settled(session: Session): Promise<void> {
    await this.readings.get(session);
  }

  /** Takes a session out of the inbox, but for a dialog and for what has come since that time. */
  dismiss(session: Session, upTo = new Date().toISOString()): void {
    const { record } = session;
    const requests = session.watch?.hooks.requests;
    if (requests?.aside && requests.aside.since <= upTo) requests.drop(requests.aside.request.id);
    if (record.setAside && record.setAside.since <= upTo) record.setAside = null;
    if (record.unseenSince && record.unseenSince <= upTo) Object.assign(record, { outcome: null, unseenSince: null });
    session.emit('change');
  }

  /** For when someone has set about mending it. */
  forgetFailedMerge(session: Session): void {
    if (!session.record.setAside) return;
    session.record.setAside = null;
    session.emit('change');
  }

  /** For a merge that was to happen by itself, and will not. It keeps what a failure has left to read and to do. */
  noteGivenUp(session: Session, message: string, hint: string): void {
    const { record } = session;
    const { time: since } = this.note(record.name, { kind: 'merge-failed', summary: oneLine(message) });
    record.setAside = { hint, output: '', fixableItem: null, ...record.setAside, message, since };
    session.emit('change');
  }

  /** What its dialog was just found to ask. */
  noteAsking(session: Session, dialog: Session['asking']): void {
    const asking = dialog && session.state === 'needs-input' ? pick(dialog, ['kind', 'summary']) : undefined;
    if (isDeepStrictEqual(asking, session.asking)) return;
    session.asking = asking;
    session.emit('state');
  }

  private follow(session: Session): void {
    session.on('turn', ({ phase }) => phase === 'begin' && this.forgetFailedMerge(session));
  }

  private lookAtDialogs(): void {
    for (const session of this.sessions.all) {
      const { state, watch, setupFailure, record } = session;
      if (setupFailure)
        this.noteOnce({
          name: record.name,
          kind: 'setup-failed',
          summary: setupFailure.summary,
          time: setupFailure.since,
        });
      const heard = state === 'needs-input' ? `${watch?.changes} ${watch?.hooks.requests.all.map(({ id }) => id)}` : '';
      const redraws = heard ? watch?.redraws : undefined;
      const last = this.readAt.get(session) ?? { heard: '' };
      if (heard === last.heard && redraws === last.redraws) continue;
      this.readAt.set(session, { heard, redraws });
      // A redraw may be only the user's typing, so the row keeps its words meanwhile.
      if (heard !== last.heard) session.asking = undefined;
      // It fails only if the terminal server has gone, which ends the dialog.
      const read = (): void =>
        void settledDialogOf(session).then(
          (dialog) => this.noteAsking(session, dialog),
          () => {},
        );
      if (heard) this.timers.after(record.id, 0, read);
    }
  }

  private onRest(session: Session): void {
    const { record, watch, state } = session;
    // Whoever interrupted it knows.
    const wasInterrupted =
      watch?.reading?.isInterrupted && watch.hooks.heard.status === 'heard' && !session.lastMessage;
    // The agent that started it has its result.
    const isForParent = record.parent !== null && session.task?.isAwaited();
    const hasLeftShell = state === 'exited' && agentOf(record).isShell;
    if (record.agent === SUBAGENT || wasInterrupted || isForParent || hasLeftShell) return;
    const outcome = outcomeOf(session);
    record.outcome = outcome;
    // An exit is noted whether or not its session stays.
    const happening = state === 'idle' && !session.isTask ? this.note(record.name, outcome) : undefined;
    if (outcome.message === undefined || agentOf(record).profile.failure)
      this.readings.set(session, this.complete(session, outcome, happening));
  }

  /** From its hook if that came late, and otherwise from its screen. */
  private async complete(session: Session, outcome: Outcome, happening?: Happening): Promise<void> {
    await delay(session.watch ? DRAWING_MS : 0);
    if (!this.sessions.isOpen(session)) return;
    const { failure } = agentOf(session.record).profile;
    // In a small pane, an error may have scrolled away at once.
    const { gist } = lastWordsOn((await session.read(!!failure).catch(() => undefined))?.text ?? '');
    const hasFailed = failure?.test(gist);
    const message = hasFailed ? undefined : (outcome.message ?? session.lastMessage);
    // An exit code says less than the last words before it.
    const known = !hasFailed && (session.watch || !gist) && outcome.summary;
    Object.assign(
      outcome,
      { message, summary: known || gistOf(message ?? gist) },
      hasFailed && { kind: 'failed' },
      session.usage?.limit && { kind: 'failed', summary: session.detail },
    );
    if (happening) Object.assign(happening, pick(outcome, ['kind', 'summary']));
    session.emit('change');
  }

  private onExit(session: Session, code: number): void {
    const { record } = session;
    // The user ends those.
    if (record.agent === SUBAGENT || agentOf(record).isShell || record.beside) return;
    const { kind, summary } = outcomeOf(session, code);
    this.note(record.name, { kind, summary: summary || 'exited with 0' });
  }

  /** Its work has halted, and nothing else would say so. */
  private onInterrupted(session: Session): void {
    const { record } = session;
    if (!['setup', 'working', 'needs-input'].includes(record.lastState)) return;
    const summary = `It ${describeInterrupted(record.lastState)} when a crash or a shutdown stopped it.`;
    record.outcome = { kind: 'failed', summary };
    record.unseenSince = this.note(record.name, record.outcome).time;
    session.emit('change');
  }

  /** Whoever merges a session has dealt with what it left, and whoever asks its agent to, with a merge that failed. */
  private onQueued(item: QueueItem): void {
    const session = this.sessions.find(item.session ?? '');
    if (session?.record.setAside || session?.record.outcome) this.dismiss(session);
  }

  private onMerged(item: QueueItem): void {
    const { name, state, result, error } = item;
    const session = this.sessions.find(item.session ?? '');
    if (result?.commit)
      this.note(name, { kind: 'landed', summary: `${plural(result.files.length, 'file')} in ${result.target}` });
    const isMistyped = error?.code === 'usage' || (error?.code === 'unknown-ref' && item.options.into !== undefined);
    if (state !== 'failed' || !error || !session?.worktree || isMistyped) return;
    // A target that fails is one thing to deal with, however many it has held up.
    if (item.targetFails && item !== this.merges.state.items.find((each) => each.targetFails)) return;
    const output = error.code.startsWith('conflict') ? [] : this.merges.outputOf(item);
    const { time: since } = this.note(name, { kind: 'merge-failed', summary: oneLine(error.message) });
    session.record.setAside = {
      ...pick(error, ['message', 'hint']),
      output: (output.length > 0 ? output : (error.details ?? [])).join('\n').slice(-MAX_OUTPUT_CHARS),
      fixableItem: isFixable(item) ? item.id : null,
      since,
    };
    session.emit('change');
  }

  private noteOnce(happening: Happening): void {
    const isNoted = this.sessions.happenings.some(
      ({ kind, time }) => kind === happening.kind && time === happening.time,
    );
    if (!isNoted) this.note(happening.name, happening, happening.time);
  }

  note(
    name: string,
    { kind, summary }: Pick<Happening, 'kind' | 'summary'>,
    time = new Date().toISOString(),
  ): Happening {
    const { happenings } = this.sessions;
    const happening = { name, kind, summary, time };
    if (happenings.push(happening) > MAX_HAPPENINGS) happenings.shift();
    this.timers.after('save', 0, () => void this.sessions.save());
    return happening;
  }
}
