import { availableParallelism } from 'node:os';
import type { Environment } from '../base/environment.ts';
import type { Project } from '../base/project.ts';
import { Queue } from '../base/queue.ts';
import { loadSettings } from '../config/settings.ts';
import { requireTrust } from '../config/trust.ts';
import { hasOurAdmin, setLocked } from '../worktree/admin.ts';
import type { Ledger } from '../worktree/ledger.ts';
import { type Repository, repositoryFor } from '../worktree/repository.ts';
import { Attention } from './attention.ts';
import { Cancellations } from './cancellations.ts';
import { Housekeeping } from './housekeeping.ts';
import type { Lock } from './lock.ts';
import type { Log } from './log.ts';
import { MergeQueue } from './merging/merge-queue.ts';
import { Scratches } from './merging/scratches.ts';
import type { Session } from './sessions/session.ts';
import type { Sessions } from './sessions/sessions.ts';
import { SharedFiles } from './shared-files.ts';
import { StatusBoard } from './status-board.ts';
import { Errands } from './tasks/errands.ts';
import { RaceBook } from './tasks/race-book.ts';

const MAX_INSTALLS = 4;

/** Everything that the server holds for its project. */
export class Workspace {
  readonly cancellations = new Cancellations();
  readonly scratches = new Scratches();
  readonly housekeeping: Housekeeping = new Housekeeping(this);
  /** Fetches at the same time fail on each other's locks. */
  readonly fetches = new Queue();
  readonly installs = new Queue(Math.min(MAX_INSTALLS, Math.max(2, Math.floor(availableParallelism() / 2))));
  readonly errands = new Errands();
  readonly races: RaceBook = new RaceBook(this);
  /** How many merges have been taken back or reverted, which spoils any that was being built. */
  undone = 0;
  readonly board: StatusBoard;
  readonly merges: MergeQueue;
  readonly attention: Attention;
  readonly shared: SharedFiles;
  private readonly locking = new Queue();

  constructor(
    readonly project: Project,
    readonly sessions: Sessions,
    readonly ledger: Ledger,
    /** Whatever changes the repository or the set of sessions runs here. */
    readonly lock: Lock,
    readonly log: Log,
  ) {
    this.board = new StatusBoard(this.repository(), sessions);
    this.merges = new MergeQueue(this);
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

  /** A worktree is locked exactly while a program runs there. A lock that cannot be changed fails nothing else. */
  updateLock(session: Session): Promise<void> {
    const update = async (): Promise<void> => {
      const { worktree } = session;
      if (!worktree || !(await hasOurAdmin(this.project, worktree))) return;
      const inUse = this.sessions.inWorktree(worktree.id).some((other) => other.isAlive);
      await setLocked(this.project, worktree, inUse);
    };
    return this.locking.run(update).catch((error) => this.log.error('lock', error));
  }
}
