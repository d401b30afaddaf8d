import { EventEmitter } from 'node:events';
import { reportOf } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import type { Cause } from '../../protocol/methods/checkpoints.ts';
import { type Occasion, Timeline, type TurnMark } from '../../worktree/checkpoints/timeline.ts';
import type { Repository } from '../../worktree/repository.ts';
import { isNonGit, type Worktree } from '../../worktree/store/records.ts';
import { placeNow } from '../agents/place.ts';
import type { Notes } from '../panes/notes.ts';
import type { Lock } from '../process/lock.ts';
import type { Log } from '../process/log.ts';
import { repeat, until } from '../process/waiting.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';

/** Watchers would cost more than this, since they are needed for each folder, and with no one attached too. */
const POLL_MS = 30_000;
/** How long a program's start, a prompt or a `wait` may be held up by a checkpoint that ought to come first. */
const HEAD_START_MS = 1000;
/** A turn that begins this soon after `beforeWork` is the one that it was for. */
const JUST_SAVED_MS = 500;

/** The marks that are not yet on the disk. */
function notesOf(session: Session): Notes<{ marks: TurnMark[] }> {
  return session.notes.part('checkpoints');
}

/** Decides when checkpoints are taken. It takes no lock, and its failures fail nothing else. */
export class Checkpointer extends EventEmitter<{ done: []; grown: [] }> {
  private readonly timelines = new WeakMap<Worktree, Promise<Timeline>>();
  private readonly savedAtMs = new WeakMap<Session, number>();
  /** The id of the worktree that each job is for. */
  private readonly jobs = new Map<Promise<unknown>, string>();

  constructor(
    private readonly repository: Repository,
    private readonly sessions: Sessions,
    private readonly lock: Lock,
    private readonly log: Log,
  ) {
    super();
    this.setMaxListeners(0);
    for (const session of sessions.all) this.follow(session);
    sessions.on('open', (session) => this.follow(session));
    repeat(POLL_MS, () => this.poll());
  }

  get isIdle(): boolean {
    return this.jobs.size === 0;
  }

  timelineOf(worktree: Worktree): Promise<Timeline> {
    const opening = this.timelines.get(worktree) ?? Timeline.open(this.repository, worktree, () => this.emit('grown'));
    this.timelines.set(worktree, opening);
    opening.catch(() => this.timelines.delete(worktree));
    return opening;
  }

  occasionFor({ id }: Worktree, cause: Cause): Occasion {
    return { cause, isTurnless: !this.sessions.inWorktree(id).some(({ hasTurns }) => hasTurns) };
  }

  /** Takes one now, after any that are due. */
  take(worktree: Worktree, cause: Cause): ReturnType<Timeline['take']> {
    return this.run(worktree, (timeline) => timeline.take(this.occasionFor(worktree, cause)));
  }

  /** Resolves when the checkpoints that are due have been taken, of these worktrees or else of all. */
  async settled(worktreeIds?: (string | null)[], timeoutMs?: number): Promise<void> {
    const due = [...this.jobs].filter(([, id]) => worktreeIds?.includes(id) ?? true);
    await until(this, 'done', () => due.every(([job]) => !this.jobs.has(job)), { timeoutMs });
  }

  /** The same, for someone who may go on to change the files, but must not be kept waiting. */
  brieflySettled(worktreeIds: (string | null)[]): Promise<void> {
    return this.settled(worktreeIds, HEAD_START_MS);
  }

  /** Saves the files just before a session's program is started, or given a prompt. */
  async beforeWork(session: Session): Promise<void> {
    if (session.isInTurn) return;
    this.takeInBackground(session);
    await this.brieflySettled([session.record.worktreeId]);
    this.savedAtMs.set(session, Date.now());
  }

  /** Records what the last server had heard and not saved. Call it before that server's sessions are adopted. */
  carryOn(): void {
    for (const session of this.sessions.all)
      for (const mark of notesOf(session).get('marks') ?? []) this.record(session, mark);
  }

  /** Ends the turns that ended with no server to see it. Call it once the sessions have been adopted. */
  closeTurns(): void {
    for (const session of this.sessions.all.filter(({ isInTurn }) => !isInTurn)) {
      const mark = {
        id: newId(),
        session: session.record.id,
        sinceMs: Date.now(),
        prompt: null,
        place: placeNow(session),
      };
      this.inBackground(session, (timeline) => timeline.closeTurn(mark));
    }
  }

  private follow(session: Session): void {
    session.beforePrompt = async () => (session.hasTurns ? this.beforeWork(session) : undefined);
    session.on('turn', (event) => {
      if (!session.worktree) return;
      const isJustSaved = event.sinceMs - (this.savedAtMs.get(session) ?? 0) < JUST_SAVED_MS;
      this.savedAtMs.delete(session);
      const mark = { ...event, id: newId(), session: session.record.id, isJustSaved };
      void notesOf(session).set('marks', [...(notesOf(session).get('marks') ?? []), mark]);
      this.record(session, mark);
    });
    session.on('over', () => {
      // An operation that ends a program takes care of its files itself.
      if (this.lock.isClaimed(session.record.worktreeId ?? '')) return;
      // After the end of its turn, which this very event may bring.
      queueMicrotask(() => this.takeInBackground(session));
    });
  }

  private record(session: Session, mark: TurnMark): void {
    this.inBackground(session, (timeline) => timeline.mark(mark).finally(() => this.forget(session, mark)));
  }

  private forget(session: Session, { id }: TurnMark): void {
    const marks = notesOf(session).get('marks');
    if (marks)
      void notesOf(session).set(
        'marks',
        marks.filter((each) => each.id !== id),
      );
  }

  /** An agent at rest changes nothing, and what the user does meanwhile is saved when its next turn begins. */
  private async poll(): Promise<void> {
    const busy = this.sessions.all.filter(({ pid, hasTurns, isInTurn }) => pid !== null && (isInTurn || !hasTurns));
    for (const session of new Map(busy.map((each) => [each.record.worktreeId, each])).values()) {
      if (!this.lock.isClaimed(session.record.worktreeId ?? '')) this.takeInBackground(session);
      await this.brieflySettled([session.record.worktreeId]);
    }
  }

  private takeInBackground(session: Session): void {
    this.inBackground(session, (timeline) => timeline.take(this.occasionFor(timeline.worktree, 'change')));
  }

  private inBackground({ worktree }: Session, job: (timeline: Timeline) => Promise<unknown>): void {
    if (!worktree || isNonGit(worktree) || !this.sessions.maySave) return;
    this.run(worktree, job).catch((error: unknown) => {
      if (reportOf(error).code !== 'broken') this.log.error(`checkpoint of ${worktree.name}`, error);
    });
  }

  private run<T>(worktree: Worktree, job: (timeline: Timeline) => Promise<T>): Promise<T> {
    const running: Promise<T> = this.timelineOf(worktree)
      .then(job)
      .finally(() => {
        this.jobs.delete(running);
        this.emit('done');
      });
    this.jobs.set(running, worktree.id);
    return running;
  }
}
