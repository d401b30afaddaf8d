import { availableParallelism } from 'node:os';
import type { Environment } from '../base/environment.ts';
import { SpinneyError } from '../base/errors.ts';
import type { Project } from '../base/project.ts';
import { Queue } from '../base/queue.ts';
import { Slots } from '../base/slots.ts';
import { loadSettings } from '../config/settings.ts';
import { requireTrust } from '../config/trust.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { hasOurAdmin, setLocked } from '../worktree/admin.ts';
import type { Ledger } from '../worktree/ledger.ts';
import type { Worktree } from '../worktree/records.ts';
import { type Repository, repositoryFor } from '../worktree/repository.ts';
import { Agents } from './agents/agents.ts';
import { Attention } from './attention.ts';
import { Cancellations } from './cancellations.ts';
import { Housekeeping } from './housekeeping.ts';
import { Lock } from './lock.ts';
import type { Log } from './log.ts';
import { MergeQueue } from './merging/merge-queue.ts';
import { Scratches } from './merging/scratches.ts';
import { SharedFiles } from './shared-files.ts';
import { StatusBoard } from './status-board.ts';
import { Errands } from './tasks/errands.ts';
import { RaceBook } from './tasks/race-book.ts';

const MAX_INSTALLS = 4;

/** Everything that the server holds for its project. */
export class Workspace {
  /** Whatever changes the repository or the set of sessions runs here. */
  readonly lock = new Lock();
  readonly cancellations = new Cancellations();
  readonly scratches = new Scratches();
  readonly housekeeping: Housekeeping = new Housekeeping(this);
  /** Fetches at the same time fail on each other's locks. */
  readonly fetches = new Queue();
  readonly installs = new Slots(Math.min(MAX_INSTALLS, Math.max(2, Math.floor(availableParallelism() / 2))));
  readonly errands = new Errands();
  readonly races: RaceBook = new RaceBook(this);
  /** How many merges have been taken back or reverted, which spoils any that was being built. */
  undone = 0;
  readonly board: StatusBoard;
  readonly merges: MergeQueue;
  readonly agents: Agents;
  readonly attention: Attention;
  readonly shared: SharedFiles;
  private readonly locking = new Queue();

  constructor(
    readonly project: Project,
    readonly sessions: Sessions,
    readonly ledger: Ledger,
    readonly log: Log,
  ) {
    this.board = new StatusBoard(this.repository(), sessions);
    this.merges = new MergeQueue(this);
    this.agents = new Agents(project, sessions, log);
    this.attention = new Attention(this);
    this.shared = new SharedFiles({
      repository: this.repository(),
      lock: this.lock,
      log,
      isInPlace: () => sessions.maySave,
    });
  }

  /** Without a client's environment, git runs in the server's own. */
  repository(env: Environment | NodeJS.ProcessEnv = process.env): Repository {
    return repositoryFor(this.project, this.ledger, env, async () => {
      const settings = await loadSettings(this.project, env);
      await requireTrust(this.project, settings, 'hooks');
      return settings.hooks ?? {};
    });
  }

  worktreeOf(session: Session): Worktree | undefined {
    return this.ledger.find(session.record.worktreeId);
  }

  isLastInWorktree({ record: { worktreeId } }: Session): boolean {
    return worktreeId !== null && this.sessions.inWorktree(worktreeId).length === 1;
  }

  /** No other session of its agent has worked there, so any conversation found there is its own. */
  hasFolderToItself({ record }: Session): boolean {
    const all = [...this.sessions.all.map((each) => each.record), ...this.sessions.closed];
    const isRival = ({ id, worktreeId, agent }: typeof record): boolean =>
      id !== record.id && worktreeId === record.worktreeId && agent === record.agent;
    return record.worktreeId !== null && !all.some(isRival);
  }

  /** A worktree is locked exactly while a program runs there. A lock that cannot be changed fails nothing else. */
  updateLock(session: Session): Promise<void> {
    const update = async (): Promise<void> => {
      const worktree = this.worktreeOf(session);
      if (!worktree || !(await hasOurAdmin(this.project, worktree))) return;
      const inUse = this.sessions.inWorktree(worktree.id).some((other) => other.isAlive);
      await setLocked(this.project, worktree, inUse);
    };
    return this.locking.run(update).catch((error) => this.log.error('lock', error));
  }

  isOpen(session: Session): boolean {
    return this.sessions.find(session.record.id) === session;
  }

  requireSession(nameOrId: string): Session {
    const session = this.sessions.find(nameOrId);
    if (session) return session;
    const closed = this.sessions.findClosed(nameOrId);
    const names = this.sessions.all.map(({ record }) => record.name);
    throw new SpinneyError(
      'unknown-session',
      closed ? `${closed.name} has ended and been cleaned up.` : `There is no session called "${nameOrId}".`,
      names.length > 0 ? `The sessions are: ${names.join(', ')}.` : 'Start one with: spinney new',
    );
  }

  /** `verb` completes "There is nothing to". */
  requireWorktree(session: Session, verb: string): Worktree {
    const worktree = this.worktreeOf(session);
    if (worktree) return worktree;
    throw new SpinneyError(
      'not-isolated',
      `${session.record.name} runs in the main checkout and has no worktree to ${verb}.`,
      'Start a session with its own worktree: spinney new',
    );
  }
}
