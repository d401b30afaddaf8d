import { noop } from 'es-toolkit';
import { unbound } from '../../base/environment.ts';
import { reportOf } from '../../base/errors.ts';
import { Timers } from '../../base/timers.ts';
import { isApproved } from '../../config/trust.ts';
import { isNonGit } from '../../worktree/store/records.ts';
import { SETTLE_MS } from '../agents/turns.ts';
import type { CheckRuns } from '../checks/check-runs.ts';
import { launchNotesOf } from '../create/launcher.ts';
import type { MergeQueue } from '../merge/merge-queue.ts';
import type { Log } from '../process/log.ts';
import { isAtWork, isMidTurn } from '../ready/signs.ts';
import { type Caller, type CallerFacts, cancelledBy } from '../rpc/caller.ts';
import { nameFor } from '../sessions/names.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import type { RaceList } from '../tasks/race-list.ts';
import type { SessionChecks } from './session-checks.ts';
import { type Position, positionOf } from './switch.ts';

/** How often the settings are read again while a check runs. */
const SETTINGS_EVERY_MS = 1000;
/** Why a round was stopped, if it is not to be taken up again. */
const CALLED_OFF = 'called off';
const UNAPPROVED = 'You have not approved .spinney/project.json. If you trust it, run: spinney trust';

interface AheadServices {
  sessions: Sessions;
  merges: MergeQueue;
  checks: CheckRuns;
  sessionChecks: SessionChecks;
  races: RaceList;
  log: Log;
}

/** With `checkAhead` on, checks each session whose turn has ended, and then the combined work. */
export class CheckAhead {
  /** Those that wait for their check, with the environment that it is to have. */
  private readonly due = new Map<Session, CallerFacts>();
  private readonly timers = new Timers();
  /** Stops the round that is under way. */
  private round?: AbortController;
  /** Stands for a client that is not there. It is set once the server has started. */
  private callerFor?: (facts: CallerFacts) => Caller;

  constructor(private readonly services: AheadServices) {
    const { sessions, merges, checks } = services;
    const follow = (session: Session): void =>
      void session.on('turn', ({ phase }) => phase === 'end' && this.request(session));
    sessions.all.forEach(follow);
    sessions.on('open', follow).on('exit', (session) => this.request(session));
    merges.on('queued', () => this.round?.abort());
    merges.on('ended', ({ session, result }) => {
      const kept = result && sessions.find(session ?? '');
      // What was checked has landed.
      if (kept?.record.checkMark) services.sessionChecks.set(kept, null);
    });
    for (const source of [sessions, merges, checks] as NodeJS.EventEmitter[]) source.on('change', () => this.plan());
  }

  get isIdle(): boolean {
    return !this.round && this.ready.length === 0;
  }

  start(callerFor: (facts: CallerFacts) => Caller): void {
    this.callerFor = callerFor;
    for (const session of this.services.sessions.all) if (session.record.isCheckDue) this.request(session);
    this.plan();
  }

  /** For when it has been turned on. */
  requestAll(facts: CallerFacts): void {
    for (const session of this.services.sessions.all) if (!isMidTurn(session)) this.request(session, facts);
  }

  /** For when the user has approved what may have kept these from being checked. */
  requestUnchecked(): void {
    for (const session of this.services.sessions.all)
      if (session.record.checkMark?.state === 'unchecked') this.request(session);
  }

  /** For when it has been turned off. */
  stop(): void {
    this.due.clear();
    for (const { record } of this.services.sessions.all) record.isCheckDue = false;
    this.round?.abort(CALLED_OFF);
  }

  /** Agents that share a worktree share its check. */
  private speakerOf({ worktree, record }: Session): Session | undefined {
    const { sessions } = this.services;
    if (!worktree || isNonGit(worktree) || record.beside) return undefined;
    return sessions.find(nameFor(sessions, worktree) ?? '');
  }

  /** The user's own, as a merge would have it, and never one that an agent has chosen. */
  private factsFor(session: Session): CallerFacts {
    const topmost = this.services.sessions.ancestorsOf(session).at(-1) ?? session;
    const { caller } = launchNotesOf(topmost).get('launch') ?? {};
    return caller && !caller.asker ? caller : { env: unbound(process.env), isSandboxed: false, isRelayed: false };
  }

  private request(session: Session, facts = this.factsFor(session)): void {
    const speaker = this.speakerOf(session);
    if (!speaker) return;
    this.due.set(speaker, facts);
    speaker.record.isCheckDue = true;
    this.plan();
  }

  private get ready(): Session[] {
    const { sessions } = this.services;
    return [...this.due.keys()].filter((session) => sessions.isOpen(session) && !isAtWork(sessions, session));
  }

  /** Whatever the user has asked for comes first. */
  private get isFree(): boolean {
    const { merges, checks } = this.services;
    return !merges.state.isRunning && !merges.closing.aborted && checks.isIdle;
  }

  /** It waits a moment, since a queued prompt may begin another turn. */
  private plan(): void {
    if (this.due.size > 0 && !this.round) this.timers.after('round', SETTLE_MS, () => void this.runRound());
  }

  private async runRound(): Promise<void> {
    const { sessions, log } = this.services;
    for (const session of this.due.keys()) if (!sessions.isOpen(session)) this.due.delete(session);
    const taken = new Map(this.ready.map((session) => [session, this.due.get(session) as CallerFacts]));
    const [facts] = taken.values();
    if (!facts || !this.callerFor || !this.isFree) return;
    const round = new AbortController();
    this.round = round;
    for (const session of taken.keys()) this.due.delete(session);
    const caller = cancelledBy(this.callerFor(facts), round.signal);
    await this.checkAll(caller, [...taken.keys()], round).catch((error: unknown) => {
      if (!round.signal.aborted) log.info(`checking ahead: ${reportOf(error).message}`);
    });
    // What has passed is remembered, so beginning again costs little.
    const hasGivenWay = round.signal.aborted && round.signal.reason !== CALLED_OFF;
    for (const [session, its] of taken) {
      if (hasGivenWay && !this.due.has(session)) this.due.set(session, its);
      session.record.isCheckDue = this.due.has(session);
    }
    this.round = undefined;
    this.plan();
  }

  private async positionFor({ repository: { project }, settings: read }: Caller): Promise<Position> {
    const settings = await read();
    const position = await positionOf(project, settings);
    if (position !== 'on') return position;
    const keys = ['checkCommand', 'setupCommand'] as const;
    return (await Promise.all(keys.map((key) => isApproved(project, settings, key)))).every(Boolean)
      ? 'on'
      : 'unapproved';
  }

  private async checkAll(caller: Caller, due: Session[], round: AbortController): Promise<void> {
    const { sessions, sessionChecks } = this.services;
    const position = await this.positionFor(caller);
    const unread = { tree: null, targetCommit: null, partners: [], isStale: false };
    if (position === 'unapproved')
      for (const session of due) sessionChecks.set(session, { ...unread, state: 'unchecked', reason: UNAPPROVED });
    if (position !== 'on') return;
    void sessions.save();
    // Settings that are half written turn nothing off.
    const heedSettings = (): Promise<unknown> =>
      this.positionFor(caller).then((now) => now === 'off' && this.stop(), noop);
    const polling = setInterval(heedSettings, SETTINGS_EVERY_MS);
    try {
      for (const session of due) {
        await sessionChecks.verify(session);
        // A turn that changed nothing would only fail again. One that has begun since will be followed by its own check.
        const isNeeded = !sessionChecks.stillFails(session) && sessions.isOpen(session) && !isMidTurn(session);
        if (isNeeded) await this.check(caller, [session], round);
      }
      const together = await this.combinable();
      if (together.length > 1) await this.check(caller, together, round);
    } finally {
      clearInterval(polling);
    }
  }

  /** Work that is half done would fail for nothing, and the contenders of a race will never land together. */
  private async combinable(): Promise<Session[]> {
    const { sessions, races, sessionChecks } = this.services;
    const racing = races.open.flatMap(({ contenders }) => contenders.map(({ id }) => id));
    const resting = sessions.all.filter(
      (session) =>
        this.speakerOf(session) === session && !isAtWork(sessions, session) && !racing.includes(session.record.id),
    );
    for (const session of resting) await sessionChecks.verify(session);
    return resting.filter((session) => sessions.isOpen(session) && !sessionChecks.stillFails(session));
  }

  private async check(caller: Caller, checked: Session[], round: AbortController): Promise<void> {
    const { checks, sessions } = this.services;
    if (!this.isFree) round.abort();
    round.signal.throwIfAborted();
    const order = { sessions: checked.map(({ record }) => record.id), isBackground: true };
    const { error } = await checks.run(caller, order).finally(() => this.isFree || round.abort());
    // If it has not given way, the user has cancelled it on its page.
    const isCancelled = error?.code === 'interrupted' && checked.some((session) => sessions.isOpen(session));
    if (isCancelled) round.abort(CALLED_OFF);
  }
}
