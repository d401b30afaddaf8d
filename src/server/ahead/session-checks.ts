import { loadSettings } from '../../config/settings.ts';
import type { CheckRun } from '../../protocol/methods/checks.ts';
import type { SessionCheck } from '../../protocol/sessions.ts';
import type { Repository } from '../../worktree/repository.ts';
import { snapshotOf } from '../../worktree/status/worktree-snapshot.ts';
import type { CheckRuns } from '../checks/check-runs.ts';
import type { CheckMark } from '../sessions/records.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { markAfter } from './marks.ts';

/** Keeps in each session's record what its last check found, and notices when that has gone stale. */
export class SessionChecks {
  constructor(
    private readonly repository: Repository,
    private readonly sessions: Sessions,
    private readonly checks: CheckRuns,
  ) {
    checks.on('started', () => sessions.emit('change')).on('ended', (run) => this.onEnded(run));
  }

  describe({ record }: Session): SessionCheck | null {
    const { running } = this.checks;
    const mark = record.checkMark;
    const holds = mark && this.holds(mark);
    // A result that holds says more than that the combined work is being checked.
    const isKept = holds && mark.state !== 'unchecked' && running?.isBackground && running.sessions.length > 1;
    const { state = 'empty' } = running?.sessions.find(({ session }) => session === record.id) ?? {};
    if (!isKept && state !== 'empty' && state !== 'left-out') return { state: 'running', reason: null };
    return mark && (holds ? { state: mark.state, reason: mark.reason } : { state: 'stale', reason: null });
  }

  /** Then to check it again, alone or with others, would only find the same. */
  stillFails({ record: { checkMark } }: Session): boolean {
    return checkMark?.state === 'failed' && this.holds(checkMark);
  }

  set(session: Session, mark: CheckMark | null): void {
    session.record.checkMark = mark;
    session.emit('change');
  }

  /** Compares a session's files, its target and the command with those that were checked. It never fails. */
  async verify(session: Session, repository = this.repository): Promise<void> {
    const { worktree, record } = session;
    const mark = record.checkMark;
    if (!worktree || !mark?.tree || mark.isStale) return;
    const isSame = async (): Promise<boolean> => {
      const { checkCommand } = await loadSettings(repository.project, repository.env);
      if (checkCommand !== this.checks.stored.lastWith(record.id)?.checkCommand) return false;
      const work = await snapshotOf(repository, worktree);
      return work.target?.commit === mark.targetCommit && (await work.write(repository.git)) === mark.tree;
    };
    if (!(await isSame().catch(() => false)) && record.checkMark === mark)
      this.set(session, { ...mark, isStale: true });
  }

  private holds({ isStale, partners }: CheckMark): boolean {
    return !isStale && partners.every((id) => this.sessions.find(id)?.record.checkMark?.isStale === false);
  }

  private onEnded(run: CheckRun): void {
    const hasChanged = (id: string): boolean =>
      run.sessions.some(
        ({ session, tree }) => session === id && tree !== this.sessions.find(id)?.record.checkMark?.tree,
      );
    // A partner's new mark would otherwise vouch for a failure with its earlier files.
    for (const { record } of this.sessions.all)
      if (record.checkMark?.partners.some(hasChanged)) record.checkMark = { ...record.checkMark, isStale: true };
    for (const session of this.sessions.all) {
      const mark = markAfter(run, session.record.id, session.record.checkMark);
      if (mark === undefined) continue;
      session.record.checkMark = mark;
      // It may have changed while the check ran.
      void this.verify(session);
    }
    void this.sessions.save();
  }
}
