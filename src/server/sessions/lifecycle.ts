import { reportOf } from '../../base/errors.ts';
import { Queue } from '../../base/queue.ts';
import { DEFAULTS } from '../../config/settings.ts';
import { endProcessTree } from '../../os/processes/end-processes.ts';
import { type Strays, sortByOwner, usersProgramsIn } from '../../os/processes/ownership.ts';
import { describeSpared, listPrograms, type Spared } from '../../os/processes/users-programs.ts';
import { hasWork, summariseWork } from '../../protocol/sessions.ts';
import { type Occasion, type RemovalOutcome, removeWorktree, workAtStake } from '../../worktree/remove/remove.ts';
import type { Repository } from '../../worktree/repository.ts';
import { hasOurAdmin, problemWith, setLocked } from '../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import type { WorktreeStore } from '../../worktree/store/worktree-store.ts';
import type { Checkpointer } from '../checkpoints/checkpointer.ts';
import { explainExit, isLinkLost } from '../create/on-host.ts';
import type { Lock } from '../process/lock.ts';
import type { Log } from '../process/log.ts';
import type { SharedFiles } from '../project/shared-files.ts';
import type { Housekeeping } from '../trash/housekeeping.ts';
import { freeName } from './names.ts';
import { isSplitFor, SUBAGENT } from './records.ts';
import type { Session } from './session.ts';
import type { Sessions } from './sessions.ts';

const ENDED_BY_CTRL_C = 130;

/** A view of a task's worktree in which only what the task did counts as work. A merge brings the rest along too. */
export function lessWhatWasGiven(worktree: Worktree, { task }: Session): Worktree {
  return task?.given ? { ...worktree, inherited: [...(worktree.inherited ?? []), task.given] } : worktree;
}

/** How sessions end: stopping their programs, and cleaning up their panes and worktrees. */
export class Lifecycle {
  private readonly gitLockUpdates = new Queue();

  constructor(
    private readonly repository: Repository,
    private readonly sessions: Sessions,
    private readonly lock: Lock,
    private readonly shared: SharedFiles,
    private readonly housekeeping: Housekeeping,
    private readonly checkpointer: Checkpointer,
    private readonly log: Log,
  ) {}

  /** Git has a worktree locked exactly while a program runs there. A lock that cannot be changed fails nothing else. */
  updateGitLock(session: Session): Promise<void> {
    const { project } = this.repository;
    const update = async (): Promise<void> => {
      const { worktree } = session;
      if (!worktree || !(await hasOurAdmin(project, worktree))) return;
      const inUse = this.sessions.inWorktree(worktree.id).some((other) => other.isAlive);
      await setLocked(project, worktree, inUse);
    };
    return this.gitLockUpdates.run(update).catch((error) => this.log.error('lock', error));
  }

  /**
   * Ends a session's program and its strays, and returns what it left running for the user. The session still counts as
   * running, until the caller has settled what becomes of it.
   */
  async endProcesses(session: Session): Promise<Spared[]> {
    const { worktree } = session;
    // What a plain session has sent to the background lives on, as in any terminal.
    const strays = worktree ? await this.straysIn(worktree, session) : { folder: this.repository.project.root };
    const spared = await session.endProcesses(strays);
    const note = describeSpared(spared);
    if (note && session.isRunning) session.remark(note);
    return spared;
  }

  /** Ends a session's processes and keeps its work. It takes no lock: a slow merge must not delay a stop. */
  async stop(session: Session): Promise<Spared[]> {
    if (!session.isRunning) return [];
    const spared = await this.endProcesses(session);
    this.checkpointer.afterWork(session);
    await session.task?.finish();
    await this.markEnded(session, null);
    return spared;
  }

  /** The same, for a session that a crash or a shutdown ends. `resume --interrupted` brings it back. */
  async interrupt(session: Session): Promise<void> {
    const { record } = session;
    const isCutOff = session.isRunning && record.agent !== SUBAGENT && !session.notes.get('isStopping');
    record.isInterrupted ||= isCutOff;
    if (session.isAlive) record.lastState = session.state;
    if (isCutOff) this.sessions.emit('interrupted', session);
    await this.stop(session);
  }

  /** For an interrupted session that the user does not want back. */
  async leaveStopped({ record }: Session): Promise<void> {
    if (!record.isInterrupted) return;
    record.isInterrupted = false;
    await this.sessions.save();
  }

  /**
   * `Lock.mutateWorktree`, for a job that settles what becomes of these sessions. The lock is refused while the
   * repository is out of place, and they must not count as running for ever, so a failure stops them.
   */
  async settle<T>(
    repository: Repository,
    worktreeId: string | null,
    sessions: Session[],
    job: (held: Repository) => Promise<T>,
  ): Promise<T> {
    try {
      return await this.lock.mutateWorktree(repository, worktreeId, job);
    } catch (error) {
      await Promise.all(sessions.map((session) => this.stop(session)));
      throw error;
    }
  }

  /** Takes away a pane whose program is over, and leaves its worktree, if it has one, to the other sessions there. */
  async closePane(session: Session, exitCode?: number | null): Promise<void> {
    await this.updateGitLock(session);
    await this.sessions.close(session, exitCode);
  }

  /** What keeps a worktree from going unasked, and whether its going would end anything. */
  async occupantsOf(worktree: Worktree): Promise<{ reasonToKeep?: string; isInUse: boolean }> {
    const leaders = this.sessions.inWorktree(worktree.id).flatMap(({ record }) => record.leader ?? []);
    const { ours, spared } = await sortByOwner({ leaders, strays: await this.straysIn(worktree) });
    const users = spared.filter(({ needsFolder }) => needsFolder);
    if (worktree.adopted) users.push(...(await usersProgramsIn(worktree.path)));
    const reasonToKeep = users.length > 0 ? `it is open in ${listPrograms(users)}` : undefined;
    return { reasonToKeep, isInUse: ours.length > 0 };
  }

  /**
   * Removes a worktree along with its sessions. If it is kept, those that were ended for it stay, ended. Call it with
   * the lock held and the worktree claimed.
   */
  async remove(
    repository: Repository,
    worktree: Worktree,
    occasion: Occasion,
    exitCode?: number | null,
  ): Promise<RemovalOutcome> {
    const sessions = this.sessions.inWorktree(worktree.id);
    try {
      const reason = await repository.locks.unlocked(() => this.reasonToLeave(repository, worktree, occasion));
      if (reason) {
        await Promise.all(sessions.filter(({ isAlive }) => isAlive).map((session) => session.endProcesses()));
        return { removed: false, reason };
      }
      let spared: Spared[] = [];
      const outcome = await removeWorktree(repository, worktree, occasion, async () => {
        await Promise.all(sessions.filter(({ isRunning }) => isRunning).map((each) => this.endProcesses(each)));
        await this.checkpointer.settled([worktree.id]);
        ({ spared } = await endProcessTree({ strays: await this.straysIn(worktree) }));
      });
      if (!outcome.removed) return outcome;
      await this.housekeeping.afterRemoval(repository, outcome.undo);
      return { ...outcome, note: [outcome.note, describeSpared(spared)].filter(Boolean).join(' ') || null };
    } finally {
      for (const session of sessions) {
        if (session.worktree) await this.markEnded(session, exitCode ?? null);
        else await this.sessions.close(session, exitCode);
      }
    }
  }

  /** For a failure after a session's work has been passed on, which keeps its worktree and fails nothing else. */
  keepAfterFailure(name: string, error: unknown): RemovalOutcome {
    this.log.error(`cleaning up ${name}`, error);
    return { removed: false, reason: `it could not be removed (${reportOf(error).message})` };
  }

  /**
   * Decides what becomes of a session whose program ended by itself, or of a task that was cut short. A failure's pane
   * stays to be read, but a task's output has gone to whoever ran it.
   */
  async afterExit(session: Session, code: number | null): Promise<void> {
    this.log.info(`${session.record.name} exited with ${code}`);
    explainExit(session, code);
    const { worktree } = session;
    const cleansUp = code === 0 || session.isTask || wasLeft(session, code);
    try {
      // What a plain session started in the background lives on, as in any terminal. So do strays, while the worktree does.
      if (worktree) await Promise.all([session.endProcesses(), this.shared.settle()]);
      if (session.task) await session.task.finish();
      if (!worktree && cleansUp) await this.sessions.close(session, code);
      if (worktree && cleansUp) await this.cleanUpAfter(session, worktree, code);
    } finally {
      await this.markEnded(session, code);
    }
  }

  private cleanUpAfter(session: Session, worktree: Worktree, code: number | null): Promise<void> {
    return this.lock.mutateWorktree(this.repository, worktree.id, async (held) => {
      if (!this.isUnsettled(session)) return;
      if (!this.sessions.isLastInWorktree(session)) {
        if (session.record.name !== worktree.name) await this.closePane(session, code);
        return;
      }
      if (worktree.adopted) return;
      const own = lessWhatWasGiven(worktree, session);
      const outcome = await this.remove(held, own, { cause: 'exit' }, code);
      if (!outcome.removed) this.log.info(`kept ${worktree.name}: ${outcome.reason}`);
      else if (own !== worktree) await recordAsItWas(held.store, worktree, outcome.undo);
    });
  }

  /** Asked before anything is ended. Only a discard takes a worktree from under a program of the user's. */
  private async reasonToLeave(held: Repository, worktree: Worktree, { cause }: Occasion): Promise<string | undefined> {
    if (cause === 'discard') return undefined;
    const { reasonToKeep, isInUse } = await this.occupantsOf(worktree);
    // The removal routine would find the work too, but only after ending the strays.
    const work = cause === 'exit' && (reasonToKeep || isInUse) ? await workAtStake(held, worktree) : undefined;
    if (work && hasWork(work)) return `it holds ${summariseWork(work)}`;
    if (reasonToKeep && cause === 'exit')
      for (const session of this.sessions.inWorktree(worktree.id))
        session.remark(`This worktree stays: ${reasonToKeep}.`);
    return reasonToKeep;
  }

  /**
   * By default, those of every session that has run there, closed ones too. In a copy of a repository, the folder on
   * record may be the original's, and so is whatever runs there.
   */
  private async straysIn(worktree: Worktree, only?: Session): Promise<Strays | undefined> {
    const variable = only ? `SPINNEY_SESSION_ID=${only.record.id}` : `SPINNEY_WORKTREE=${worktree.path}`;
    return (await problemWith(this.repository.project, worktree)) ? undefined : { folder: worktree.path, variable };
  }

  /** Its program is over, and no one has yet decided what becomes of it. */
  private isUnsettled(session: Session): boolean {
    return this.sessions.isOpen(session) && session.isRunning && !session.isAlive;
  }

  /** Leaves the pane and the work in place. Unlocks first, so that whoever waits for the end finds it so. */
  private async markEnded(session: Session, exitCode: number | null): Promise<void> {
    await this.updateGitLock(session);
    if (this.isUnsettled(session)) await this.sessions.markEnded(session, exitCode);
  }
}

/** The user has ended a split. A shell then exits with the code of its last command, and a dev server with Ctrl+C's. */
function wasLeft(session: Session, code: number | null): boolean {
  const { record } = session;
  if (isSplitFor('dev', record)) return code === ENDED_BY_CTRL_C;
  return isSplitFor('shell', record) && record.leader !== null && !isLinkLost(session, code);
}

/** Brought back with what it was given as an inheritance, a task would land without the work that it builds on. */
async function recordAsItWas(store: WorktreeStore, { inherited }: Worktree, undo: string | null): Promise<void> {
  const removal = store.trashed.find(({ id }) => id === undo);
  if (removal) await store.apply({ record: { ...removal, worktree: { ...removal.worktree, inherited } } });
}

/** For a worktree without a pane: brings back the session that it had, or else gives it a shell. */
export async function giveStoppedSession(sessions: Sessions, worktree: Worktree): Promise<Session> {
  const name = freeName(sessions, worktree.name);
  const own = sessions.closed.filter(({ worktreeId }) => worktreeId === worktree.id);
  const closed = own.findLast((record) => record.name === worktree.name) ?? own.findLast(({ beside }) => !beside);
  if (closed) return sessions.reopen(closed, name);
  const session = sessions.draft({
    name,
    agent: 'shell',
    command: [process.env.SHELL || '/bin/sh'],
    prompt: null,
    pendingArgs: [],
    worktreeId: worktree.id,
    subfolder: '',
    scrollback: DEFAULTS.scrollback,
  });
  await sessions.add(session);
  return session;
}

/** So that a bare undo does not pass over what the user did last, and take back something older. */
export async function noteIrreversible(repository: Repository, deed: string): Promise<void> {
  if (!repository.asker)
    await repository.store.apply({ note: { irreversible: { time: new Date().toISOString(), deed } } });
}
