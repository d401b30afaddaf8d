import { EventEmitter } from 'node:events';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { clamp, pickBy, union } from 'es-toolkit';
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
import type { Alerts } from '../panes/alerts.ts';
import { type Caller, callingAgent, openRepository } from '../rpc/caller.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { ask, type FollowedBranch, isWorthAsking } from './ask.ts';
import { type CatchUpServices, catchUp } from './catch-up.ts';
import { type ForgeNeed, needsIn, noteAnswer, notePush, summarise } from './news.ts';
import { recipientIn } from './recipient.ts';
import { type BranchRecord, branchRecord, followingFormat, type StoredFollowing } from './records.ts';
import * as schedule from './schedule.ts';

/** The wait after a push or a turn, so that several of them cost one round. */
const SOON_MS = 3000;
/** How long a command waits for the forge, before it goes by what was last known. */
const PATIENCE_MS = 2500;
/** How long it waits when it must know about a merge, which may need a fetch too. */
const MERGE_PATIENCE_MS = 15_000;
/** These errors end by themselves, so the user is not told of them. */
const TRANSIENT_ERRORS = ['forge-offline', 'forge-rate-limited'];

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

/** Keeps track of the sessions' pull requests. Its timer does not keep an idle server running. */
export class Following extends EventEmitter<FollowingEvents> {
  private file?: StateFile<StoredFollowing>;
  private data = followingFormat.schema.parse({});
  private readonly rounds = new Queue();
  private readonly timers = new Timers();
  /** The environment of the user's last client. It may hold a token, so it is never stored. */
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

  recordOf(worktree?: Worktree): BranchRecord | undefined {
    return worktree && this.data.trails[worktree.id];
  }

  /** Until the forge has answered, a pull request that is on record counts as open. */
  describe({ worktree, record }: Session): SessionPullRequest | null {
    if (!worktree?.pullRequest || record.beside || this.data.isOff) return null;
    const { number, url } = worktree.pullRequest;
    const standing = this.recordOf(worktree)?.standing;
    if (standing?.number === number) return summarise(standing);
    return { number, url, state: 'open', checks: null, review: null, mergeable: null, threads: 0 };
  }

  /** If several sessions share a worktree, only one of them has its pull request's needs. */
  needsOf(session: Session): ForgeNeed[] {
    const { worktree } = session;
    const known = this.recordOf(worktree);
    const needs = known && !this.data.isOff ? needsIn(known) : [];
    return worktree && needs.length > 0 && recipientIn(this.services.sessions, worktree) === session ? needs : [];
  }

  /** Takes this news out of the inbox for good. */
  async markSeen(known: BranchRecord, keys: string[], { areSent = false } = {}): Promise<void> {
    known.seen = union(known.seen, keys);
    if (areSent) known.sent = union(known.sent, keys);
    await this.save();
  }

  async save(): Promise<void> {
    const { sessions, log } = this.services;
    this.emit('change');
    if (sessions.maySave) await this.file?.save().catch((error: unknown) => log.error('pull requests', error));
  }

  /** Polls for a UI that has attached, and tells it of any trouble until it leaves. */
  attach(caller: Caller): void {
    const tell = (): void => this.tellOfTrouble(caller);
    this.on('trouble', tell);
    caller.signal.addEventListener('abort', () => this.off('trouble', tell));
    this.useEnvironmentOf(caller);
    this.timers.after('attach', 0, () => void this.poll(caller, this.isToBeTold(caller)));
  }

  /** Polls shortly after a push. The caller's environment worked for that, so later polls use it too. */
  lookSoon(caller?: Caller): void {
    if (caller) this.useEnvironmentOf(caller);
    this.timers.after('soon', SOON_MS, () => void this.poll());
  }

  /** For a command that shows what is known. It waits only a moment, and never fails. */
  async freshen(caller: Caller): Promise<void> {
    // An attached UI's environment is preferred, since a script's may lack the login.
    const asker = this.listenerCount('trouble') > 0 ? undefined : caller;
    // Trouble that was met in another's environment is confirmed before it is told.
    await Promise.race([this.poll(asker, this.isToBeTold(caller)), this.overdue ?? pause(PATIENCE_MS)]);
    this.tellOfTrouble(caller);
  }

  /** A merge on the forge must be known before its work, or work that is stacked on it, is landed, pushed or removed. */
  learnOfMerges(caller: Caller, sessions: (Session | undefined)[]): Promise<void> | undefined {
    const { worktrees } = this.services.repository.store;
    const mayBeMerged = (worktree: Worktree): boolean => {
      const known = this.recordOf(worktree);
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

  private useEnvironmentOf(caller: Caller): void {
    if (!callingAgent(caller)) this.env = caller.env;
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
    const isAnyFollowed = this.services.repository.store.worktrees.some((worktree) => this.recordOf(worktree));
    const waitMs = isAnyFollowed ? schedule.waitMs(this.data.pace, Date.now()) : 0;
    this.timers.cancel('poll');
    // However long the forge must wait, git is asked each minute for a branch that someone has pushed.
    const afterMs = waitMs > 0 ? clamp(waitMs, SOON_MS, schedule.POLL_MS) : schedule.POLL_MS;
    this.timers.after('poll', afterMs, () => void this.poll());
  }

  /** If a pull request is on record there is a forge, and the error means that a login has been lost. */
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
      if (TRANSIENT_ERRORS.includes(report.code) || this.hasNoForge(error) || this.services.closing.aborted) return;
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
      const branches = await this.findBranches(repository);
      if (branches.length === 0) return;
      this.data.isOff = !(await loadSettings(project, env)).followPullRequests;
      const isDue = isForced ? !this.isLimited : schedule.waitMs(this.data.pace, Date.now()) <= 0;
      if (this.data.isOff || !isDue) return;
      this.overdue = pause(PATIENCE_MS);
      await this.askAbout(repository, branches);
      if (caller) this.useEnvironmentOf(caller);
    } finally {
      this.overdue = undefined;
      this.planNext();
      if (JSON.stringify(this.data) !== before) await this.save();
    }
  }

  /** The worktrees that have a pull request or a pushed branch. It asks only git, and notes what has been pushed. */
  private async findBranches({ git, store }: Repository): Promise<FollowedBranch[]> {
    const { data } = this;
    // A worktree in the trash keeps its record, since an undo may bring it back.
    const kept = new Set([...store.worktrees, ...store.trashed.map(({ worktree }) => worktree)].map(({ id }) => id));
    data.trails = pickBy(data.trails, (_, id) => kept.has(id)) as StoredFollowing['trails'];
    const pushed = await pushedBranches(git, store.worktrees, (worktree) => !!this.recordOf(worktree));
    return pushed.map(({ worktree, tip, branch }) => {
      const stored = this.recordOf(worktree);
      const number = worktree.pullRequest?.number ?? null;
      if (stored?.tip !== tip || stored.number !== number) data.pace = schedule.afterPush(data.pace, Date.now());
      const known = stored ?? branchRecord.parse({});
      if (known.tip !== tip) notePush(known, tip);
      data.trails[worktree.id] = Object.assign(known, { number });
      return { worktree, known, branch };
    });
  }

  private async askAbout(repository: Repository, branches: FollowedBranch[]): Promise<void> {
    const { data } = this;
    const { pace } = data;
    data.pace = schedule.afterAsking(Date.now());
    const asked = branches.filter(isWorthAsking);
    const { standings, failures } = await ask(repository, asked);
    const limit = failures.find((error) => error instanceof RateLimited);
    const hasNoForge = failures.length > 0 && failures.every((error) => this.hasNoForge(error));
    if (limit) data.pace = schedule.afterLimit(pace, Date.now(), limit.retryAt);
    else if (hasNoForge) data.pace = schedule.afterFindingNoForge(Date.now());
    this.trouble = undefined;
    if (asked.length > 0 && failures.length === 0) data.told = null;

    const news: [Worktree, ForgeNeed][] = [];
    for (const [{ worktree, known }, standing] of standings) {
      // It may have been removed meanwhile, or given another pull request.
      if (repository.store.find(worktree.id) !== worktree || (worktree.pullRequest?.number ?? null) !== known.number)
        continue;
      const { number, url } = standing;
      if (number !== known.number) await updateWorktree(repository, worktree, { pullRequest: { number, url } });
      for (const need of noteAnswer(known, standing, new Date().toISOString())) news.push([worktree, need]);
    }
    if (await catchUp(this.services, repository, branches)) this.emit('landed');
    for (const [worktree, need] of news) {
      const session = recipientIn(this.services.sessions, worktree);
      if (session) this.emit('need', session, need);
    }
    if (failures.length > 0) throw failures[0];
  }
}
