import { setTimeout as delay } from 'node:timers/promises';
import type { Repository } from '../../worktree/repository.ts';
import { isNonGit, type Worktree } from '../../worktree/store/records.ts';
import { FolderWatch } from '../../worktree/watch/folder-watch.ts';
import type { Lock } from '../process/lock.ts';
import { repeat } from '../process/waiting.ts';
import type { Sessions } from '../sessions/sessions.ts';
import type { Checkpointer } from './checkpointer.ts';

const POLL_MS = 30_000;
/** Worktrees are looked at one after another, but a slow one holds up the next for only this long. */
const MAX_LOOK_MS = 1000;
/** While an agent rests, only the user changes its files, and one look in this many is enough. */
const POLLS_AT_REST = 20;

/** What tells that a worktree is still as it was, without running git. */
interface Quiet {
  watch: FolderWatch;
  /** Of what the watcher does not see. Unset until a look has covered the time that the watcher took to start. */
  stamps?: string;
}

/**
 * Takes the checkpoints that no turn announces. A busy worktree is polled, since a watcher would only keep saying
 * that it has changed. A quiet one is watched, since git would cost more than all else that an idle server does.
 */
export class Poller {
  private readonly quiet = new Map<Worktree, Quiet>();
  private polls = 0;

  constructor(
    private readonly repository: Repository,
    private readonly sessions: Sessions,
    private readonly checkpointer: Checkpointer,
    private readonly lock: Lock,
  ) {}

  start(): void {
    repeat(POLL_MS, () => this.poll());
  }

  async poll(): Promise<void> {
    const running = this.sessions.all.filter(({ pid }) => pid !== null);
    const where = (sessions: typeof running): Set<Worktree> =>
      new Set(sessions.flatMap(({ worktree }) => (worktree && !isNonGit(worktree) ? worktree : [])));
    const turnless = where(running.filter(({ hasTurns }) => !hasTurns));
    const isRestingDue = ++this.polls % POLLS_AT_REST === 0;
    const withTurns = where(running.filter(({ hasTurns, isInTurn }) => isInTurn || (hasTurns && isRestingDue)));
    for (const worktree of this.quiet.keys()) if (!turnless.has(worktree)) this.wake(worktree);
    for (const worktree of new Set([...turnless, ...withTurns])) {
      if (this.lock.isClaimed(worktree.id) || this.checkpointer.isBusyWith(worktree)) continue;
      const looking = this.look(worktree, turnless.has(worktree)).catch(() => this.wake(worktree));
      await Promise.race([looking, delay(MAX_LOOK_MS, undefined, { ref: false })]);
    }
  }

  private async look(worktree: Worktree, mayWatch: boolean): Promise<void> {
    const timeline = await this.checkpointer.timelineOf(worktree);
    const [quiet, { current }] = [this.quiet.get(worktree), timeline];
    const stamps = quiet && (await timeline.stamps());
    if (quiet?.stamps && quiet.stamps === stamps) return;
    const isSaved = await this.checkpointer.takeInBackground(worktree);
    if (!isSaved || timeline.current !== current) this.wake(worktree);
    else if (quiet) quiet.stamps = stamps;
    else if (mayWatch) this.watch(worktree);
  }

  private watch(worktree: Worktree): void {
    let hasStarted = false;
    const watch = FolderWatch.ofCheckout(this.repository, worktree, (paths) => {
      // Its first word is that anything may have changed before it started.
      if (hasStarted || paths.length > 0) this.wake(worktree);
      hasStarted = true;
    });
    this.quiet.set(worktree, { watch });
  }

  private wake(worktree: Worktree): void {
    this.quiet.get(worktree)?.watch.close();
    this.quiet.delete(worktree);
  }
}
