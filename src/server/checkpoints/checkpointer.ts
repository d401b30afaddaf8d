import { EventEmitter } from 'node:events';
import { reportOf } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import type { Cause } from '../../protocol/methods/checkpoints.ts';
import { type Occasion, Timeline, type TurnMark } from '../../worktree/checkpoints/timeline.ts';
import type { Repository } from '../../worktree/repository.ts';
import { problemWith } from '../../worktree/store/admin-folder.ts';
import { isNonGit, type Worktree } from '../../worktree/store/records.ts';
import { placeNow } from '../agents/place.ts';
import type { Notes } from '../panes/notes.ts';
import type { Lock } from '../process/lock.ts';
import type { Log } from '../process/log.ts';
import { until } from '../process/waiting.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';

/** How long a program's start, a prompt or a `wait` may be held up by a checkpoint that ought to come first. */
const HEAD_START_MS = 1000;
/** A turn that begins this soon after `beforeWork` is the one that it was for. */
const JUST_SAVED_MS = 500;

/** The marks that are not yet on the disk. */
function notesOf(session: Session): Notes<{ marks: TurnMark[] }> {
  return session.notes.part('checkpoints');
}

/** Takes checkpoints as turns and programs begin and end. It takes no lock, and its failures fail nothing else. */
export class Checkpointer extends EventEmitter<{ done: []; grown: []; news: [text: string] }> {
  private readonly timelines = new WeakMap<Worktree, Promise<Timeline>>();
  private readonly savedAtMs = new WeakMap<Session, number>();
  /** The user has been told of these. */
  private readonly failing = new WeakSet<Worktree>();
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
  }

  get isIdle(): boolean {
    return this.jobs.size === 0;
  }

  isBusyWith({ id }: Worktree): boolean {
    return [...this.jobs.values()].includes(id);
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

  /** The same for one that no one has asked for. Resolves with whether that has worked. */
  takeInBackground(worktree?: Worktree): Promise<boolean> {
    return this.inBackground(worktree, (timeline) => timeline.take(this.occasionFor(timeline.worktree, 'change')));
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
  async beforeWork(session: Session, isUntouched = false): Promise<void> {
    if (session.isInTurn) return;
    const { worktree } = session;
    void (isUntouched
      ? this.inBackground(worktree, (timeline) => timeline.takeUntouched())
      : this.takeInBackground(worktree));
    await this.brieflySettled([session.record.worktreeId]);
    this.savedAtMs.set(session, Date.now());
  }

  /** For a program that has ended. An operation that has claimed its worktree takes care of the files itself. */
  afterWork(session: Session): void {
    const { worktree } = session;
    if (!worktree || this.lock.isClaimed(worktree.id)) return;
    this.closeTurn(worktree, session.record.id);
    void this.takeInBackground(worktree);
  }

  /** Records what the last server had heard and not saved. Call it before that server's sessions are reclaimed. */
  carryOn(): void {
    for (const session of this.sessions.all)
      for (const mark of notesOf(session).get('marks') ?? []) this.record(session, mark);
  }

  /**
   * Ends the turns whose ends were never saved, as after a power cut or on a full disk. Call it only once the sessions
   * have been reclaimed.
   */
  async closeTurns(worktree: Worktree): Promise<void> {
    await this.settled([worktree.id]);
    const { list } = await this.timelineOf(worktree);
    for (const { session } of list.open) this.closeTurn(worktree, session);
    await this.settled([worktree.id]);
  }

  /** Unless its program is still at it, or its end is on its way. */
  private closeTurn(worktree: Worktree, id: string): void {
    const session = this.sessions.find(id);
    if (session && (session.isInTurn || notesOf(session).get('marks')?.length)) return;
    const mark = { id: newId(), session: id, sinceMs: Date.now(), prompt: null, place: session && placeNow(session) };
    void this.inBackground(worktree, async (timeline) => {
      if (timeline.list.open.some((open) => open.session === id))
        await timeline.mark({ ...mark, phase: 'end', isOnlyIfOpen: true });
    });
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
    // Later, since the end of its turn comes with this very event.
    session.on('over', (code) => code !== null && queueMicrotask(() => this.afterWork(session)));
  }

  private record(session: Session, mark: TurnMark): void {
    void this.inBackground(session.worktree, (timeline) =>
      timeline.mark(mark).finally(() => this.forget(session, mark)),
    );
  }

  private forget(session: Session, { id }: TurnMark): void {
    const marks = notesOf(session).get('marks');
    if (marks)
      void notesOf(session).set(
        'marks',
        marks.filter((each) => each.id !== id),
      );
  }

  /** Resolves with whether the job has worked, and never fails. */
  private async inBackground(
    worktree: Worktree | undefined,
    job: (timeline: Timeline) => Promise<unknown>,
  ): Promise<boolean> {
    if (!worktree || isNonGit(worktree) || !this.sessions.maySave) return false;
    try {
      await this.run(worktree, job);
      this.failing.delete(worktree);
      return true;
    } catch (error) {
      // It may be no more than a sign that the worktree has just gone.
      if (!(await problemWith(this.repository.project, worktree).catch(() => undefined))) this.report(worktree, error);
      return false;
    }
  }

  private report(worktree: Worktree, error: unknown): void {
    const { message, hint } = reportOf(error);
    this.log.error(`checkpoint of ${worktree.name}`, error);
    if (!this.failing.has(worktree))
      this.emit('news', `A checkpoint of ${worktree.name} could not be saved. ${message} ${hint}`);
    this.failing.add(worktree);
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
