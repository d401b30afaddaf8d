import { EventEmitter } from 'node:events';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { clamp, isEmptyObject, pickBy, union } from 'es-toolkit';
import { type ErrorReport, reportOf, SpinneyError } from '../../base/errors.ts';
import { Queue } from '../../base/queue.ts';
import { StateFile } from '../../base/state-file.ts';
import { plural } from '../../base/text.ts';
import { Timers } from '../../base/timers.ts';
import { loadSettings } from '../../config/settings.ts';
import { RateLimited } from '../../forge/errors.ts';
import type { SessionPullRequest } from '../../protocol/forge.ts';
import { stackUnder } from '../../worktree/children/retarget.ts';
import { pushedBranches } from '../../worktree/publish/pushed-branches.ts';
import type { Repository } from '../../worktree/repository.ts';
import { updateWorktree } from '../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { agentOf } from '../agents/conversation.ts';
import type { Alerts } from '../panes/alerts.ts';
import { type Caller, callingAgent, openRepository } from '../rpc/caller.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { ask, isWorthAsking, type Subject } from './ask.ts';
import { type CatchUpServices, catchUp } from './catch-up.ts';
import { type ForgeNeed, hear, needsIn, notePush, summarise } from './news.ts';
import { followingFormat, type StoredFollowing, type Trail, trail } from './records.ts';
import * as schedule from './schedule.ts';

/** After a push or a turn. Those that come together cost one round. */
const SOON_MS = 3000;
/** How long a command waits for the forge, before it goes by what was last known. */
const PATIENCE_MS = 2500;
/** The same where it has to know of a merge, which may need a fetch too. */
const MERGE_PATIENCE_MS = 15_000;
/** These pass by themselves. */
const PASSING = ['forge-offline', 'forge-rate-limited'];

interface FollowingServices extends CatchUpServices {
  repository: Repository;
  sessions: Sessions;
  alerts: Alerts;
}

interface FollowingEvents {
  change: [];
  /** The worktrees' records now say that some work has been merged. */
  landed: [];
  need: [session: Session, need: ForgeNeed];
  trouble: [];
}

function pause(ms: number): Promise<void> {
  return delay(ms, undefined, { ref: false });
}

/** Any other program might run what it is given, and other people's text must never reach one that would. */
export function takesFeedback({ record, isRunning, isTask }: Session): boolean {
  const { profile, isShell, runsAsTyped } = agentOf(record);
  if (isShell || record.beside) return false;
  const isAgent = record.profile !== null || !isEmptyObject(profile);
  return isRunning ? isAgent && !isTask : !!profile.promptArgs && !runsAsTyped;
}

/** Keeps track of the sessions' pull requests. Its timer never keeps an idle server there. */
export class Following extends EventEmitter<FollowingEvents> {
  private file?: StateFile<StoredFollowing>;
  private data = followingFormat.schema.parse({});
  private readonly rounds = new Queue();
  private readonly timers = new Timers();
  /** That of the user's last client. It may hold a token, and so is only kept here. */
  private env: NodeJS.ProcessEnv;
  /** Resolves when the questions that are under way have taken too long for anyone to wait. */
  private overdue?: Promise<void>;
  private trouble?: ErrorReport;

  constructor(private readonly services: FollowingServices) {
    super();
    this.setMaxListeners(0);
    this.env = services.repository.env;
  }

  get isIdle(): boolean {
    return this.rounds.isIdle;
  }

  get isLimited(): boolean {
    return schedule.isLimited(this.data.pace, Date.now());
  }

  async start(): Promise<void> {
    const { repository, alerts } = this.services;
    if (!repository.project.hasGit) return;
    this.file = await StateFile.open(join(repository.project.stateDir, 'pull-requests.json'), followingFormat);
    this.data = this.file.data;
    // An agent may have pushed during its turn.
    alerts.on('rest', ({ worktree }) => worktree && this.lookSoon());
    this.planNext();
  }

  trailOf(worktree?: Worktree): Trail | undefined {
    return worktree && this.data.trails[worktree.id];
  }

  /** Until the forge has answered, a pull request that is on record counts as open. */
  describe({ worktree, record }: Session): SessionPullRequest | null {
    if (!worktree?.pullRequest || record.beside || this.data.isOff) return null;
    const { number, url } = worktree.pullRequest;
    const standing = this.trailOf(worktree)?.standing;
    if (standing?.number === number) return summarise(standing);
    return { number, url, state: 'open', checks: null, review: null, mergeable: null, threads: 0 };
  }

  /** Of the sessions that share a worktree, only one has them. */
  needsOf(session: Session): ForgeNeed[] {
    const { worktree } = session;
    const known = this.trailOf(worktree);
    const needs = known && !this.data.isOff ? needsIn(known) : [];
    return worktree && needs.length > 0 && this.spokesmanOf(worktree) === session ? needs : [];
  }

  /** Takes this news out of the inbox for good. */
  async markSeen(known: Trail, keys: string[], { areSent = false } = {}): Promise<void> {
    known.seen = union(known.seen, keys);
    if (areSent) known.sent = union(known.sent, keys);
    await this.save();
  }

  async save(): Promise<void> {
    const { sessions, log } = this.services;
    this.emit('change');
    if (sessions.maySave) await this.file?.save().catch((error: unknown) => log.error('pull requests', error));
  }

  /** For a UI, for as long as it is attached. */
  attach(caller: Caller): void {
    const tell = (): void => this.tellOfTrouble(caller);
    this.on('trouble', tell);
    caller.signal.addEventListener('abort', () => this.off('trouble', tell));
    this.adopt(caller);
    this.timers.after('attach', 0, () => void this.poll(caller, this.isToBeTold(caller)));
  }

  /** For what has just been pushed or opened. The caller's environment has proved fit for that. */
  lookSoon(caller?: Caller): void {
    if (caller) this.adopt(caller);
    this.timers.after('soon', SOON_MS, () => void this.poll());
  }

  /** For a command that shows what is known. It waits only a moment, and never fails. */
  async freshen(caller: Caller): Promise<void> {
    // A script may have less of an environment than an attached UI.
    const asker = this.listenerCount('trouble') > 0 ? undefined : caller;
    // Trouble that was met in another's environment is confirmed before it is told.
    await Promise.race([this.poll(asker, this.isToBeTold(caller)), this.overdue ?? pause(PATIENCE_MS)]);
    this.tellOfTrouble(caller);
  }

  /** A merge on the forge must be known before its work, or work that is stacked on it, is landed, pushed or removed. */
  learnOfMerges(caller: Caller, sessions: (Session | undefined)[]): Promise<void> | undefined {
    const { worktrees } = this.services.repository.store;
    const mayBeMerged = (worktree: Worktree): boolean => {
      const known = this.trailOf(worktree);
      return !!worktree.pullRequest && !(known?.isSettled && known.standing?.number === worktree.pullRequest.number);
    };
    const stacks = sessions.flatMap((session) => (session?.worktree ? stackUnder(session.worktree, worktrees) : []));
    return stacks.some(mayBeMerged) ? Promise.race([this.poll(caller, true), pause(MERGE_PATIENCE_MS)]) : undefined;
  }

  /** Asks now, whenever it last did, and fails if the forge does not answer. */
  async refresh(caller: Caller): Promise<void> {
    if (this.isLimited) {
      const minutes = Math.ceil(schedule.waitMs(this.data.pace, Date.now()) / 60_000);
      const hint = `Try again in ${plural(minutes, 'minute')}.`;
      throw new SpinneyError('forge-rate-limited', "You have reached the forge's rate limit.", hint);
    }
    await this.rounds.run(() => this.round(caller, true));
    if (!this.data.isOff) return;
    const hint = 'Remove "followPullRequests": false from your settings.';
    throw new SpinneyError('not-following', 'Spinney is set not to follow pull requests.', hint);
  }

  private adopt(caller: Caller): void {
    if (!callingAgent(caller)) this.env = caller.env;
  }

  private spokesmanOf({ id }: Worktree): Session | undefined {
    const there = this.services.sessions.inWorktree(id);
    return there.find(takesFeedback) ?? there.find(({ record }) => !record.beside) ?? there[0];
  }

  private isToBeTold(caller: Caller): boolean {
    const isUser = !callingAgent(caller) && !caller.env.SPINNEY_MCP;
    return isUser && !!this.trouble && this.trouble.code !== this.data.told;
  }

  private tellOfTrouble(caller: Caller): void {
    const { trouble } = this;
    if (!trouble || !this.isToBeTold(caller)) return;
    this.data.told = trouble.code;
    caller.notify({ level: 'warning', text: `Pull requests cannot be followed. ${trouble.message} ${trouble.hint}` });
    void this.save();
  }

  private planNext(): void {
    const isAnyFollowed = this.services.repository.store.worktrees.some((worktree) => this.trailOf(worktree));
    const waitMs = isAnyFollowed ? schedule.waitMs(this.data.pace, Date.now()) : 0;
    this.timers.cancel('poll');
    // Even then it looks each minute for a branch that someone has pushed.
    const afterMs = waitMs > 0 ? clamp(waitMs, SOON_MS, schedule.POLL_MS) : schedule.POLL_MS;
    this.timers.after('poll', afterMs, () => void this.poll());
  }

  /** With a pull request on record, the same error means that a login to a company's server has gone. */
  private hasNoForge(error: unknown): boolean {
    const { worktrees } = this.services.repository.store;
    return reportOf(error).code === 'no-forge' && !worktrees.some(({ pullRequest }) => pullRequest);
  }

  /** A round that reports its failure only as `trouble`. */
  private async poll(caller?: Caller, isForced = false): Promise<void> {
    try {
      await this.rounds.run(() => this.round(caller, isForced));
    } catch (error) {
      const report = reportOf(error);
      if (PASSING.includes(report.code) || this.hasNoForge(error) || this.services.closing.aborted) return;
      if (!report.code.includes('forge')) return this.services.log.error('pull requests', error);
      this.trouble = report;
      this.emit('trouble');
    }
  }

  private async round(caller: Caller | undefined, isForced: boolean): Promise<void> {
    if (!this.file || !this.services.sessions.maySave) return;
    // An agent's environment may lack the user's login.
    const env = caller && !callingAgent(caller) ? caller.env : this.env;
    const { project, store } = this.services.repository;
    const repository = { ...openRepository(project, store, env), signal: this.services.closing };
    const before = JSON.stringify(this.data);
    try {
      const subjects = await this.findSubjects(repository);
      if (subjects.length === 0) return;
      this.data.isOff = !(await loadSettings(project, env)).followPullRequests;
      const isDue = isForced ? !this.isLimited : schedule.waitMs(this.data.pace, Date.now()) <= 0;
      if (this.data.isOff || !isDue) return;
      this.overdue = pause(PATIENCE_MS);
      await this.askAbout(repository, subjects);
      if (caller) this.adopt(caller);
    } finally {
      this.overdue = undefined;
      this.planNext();
      if (JSON.stringify(this.data) !== before) await this.save();
    }
  }

  /** The worktrees that have a pull request or a pushed branch. It asks only git, and notes what has been pushed. */
  private async findSubjects({ git, store }: Repository): Promise<Subject[]> {
    const { data } = this;
    // An undo may bring one back.
    const kept = new Set([...store.worktrees, ...store.trashed.map(({ worktree }) => worktree)].map(({ id }) => id));
    data.trails = pickBy(data.trails, (_, id) => kept.has(id)) as StoredFollowing['trails'];
    const pushed = await pushedBranches(git, store.worktrees, (worktree) => !!this.trailOf(worktree));
    return pushed.map(({ worktree, tip, branch }) => {
      const [known, number] = [this.trailOf(worktree), worktree.pullRequest?.number ?? null];
      if (known?.tip !== tip || known.number !== number) data.pace = schedule.afterPush(data.pace, Date.now());
      const own = known ?? trail.parse({});
      if (own.tip !== tip) notePush(own, tip);
      data.trails[worktree.id] = Object.assign(own, { number });
      return { worktree, trail: own, branch };
    });
  }

  private async askAbout(repository: Repository, subjects: Subject[]): Promise<void> {
    const { data } = this;
    const { pace } = data;
    data.pace = schedule.afterAsking(Date.now());
    const asked = subjects.filter(isWorthAsking);
    const { standings, failures } = await ask(repository, asked);
    const limit = failures.find((error) => error instanceof RateLimited);
    const hasNoForge = failures.length > 0 && failures.every((error) => this.hasNoForge(error));
    if (limit) data.pace = schedule.afterLimit(pace, Date.now(), limit.retryAt);
    else if (hasNoForge) data.pace = schedule.afterFindingNoForge(Date.now());
    this.trouble = undefined;
    if (asked.length > 0 && failures.length === 0) data.told = null;

    const news: [Worktree, ForgeNeed][] = [];
    for (const [{ worktree, trail: known }, standing] of standings) {
      // It may have been removed meanwhile, or given another pull request.
      if (repository.store.find(worktree.id) !== worktree || (worktree.pullRequest?.number ?? null) !== known.number)
        continue;
      const { number, url } = standing;
      if (number !== known.number) await updateWorktree(repository, worktree, { pullRequest: { number, url } });
      for (const need of hear(known, standing, new Date().toISOString())) news.push([worktree, need]);
    }
    if (await catchUp(this.services, repository, subjects)) this.emit('landed');
    for (const [worktree, need] of news) {
      const session = this.spokesmanOf(worktree);
      if (session) this.emit('need', session, need);
    }
    if (failures.length > 0) throw failures[0];
  }
}
