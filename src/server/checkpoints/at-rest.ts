import { reportOf } from '../../base/errors.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { agentOf } from '../agents/conversation.ts';
import { interrupt } from '../agents/interrupt.ts';
import type { Caller } from '../rpc/caller.ts';
import type { Uses } from '../services.ts';
import type { Session } from '../sessions/session.ts';

/** Any other program would begin its work afresh. */
function carriesOnWhenRestarted({ isRunning, isTask, record }: Session): boolean {
  return isRunning && !isTask && !!agentOf(record).profile.transcripts;
}

/**
 * Runs a job without the lock, once every turn in a worktree has ended and has its checkpoint. A program that will not
 * pause is stopped. Whatever happens, an agent that was stopped meanwhile is then started again.
 */
export async function atRest<T>(
  { sessions, lifecycle, launcher, checkpointer }: Uses<'sessions' | 'lifecycle' | 'launcher' | 'checkpointer'>,
  held: Caller,
  worktree: Worktree,
  job: () => Promise<T>,
): Promise<T> {
  const there = sessions.inWorktree(worktree.id);
  const agents = there.filter(carriesOnWhenRestarted);
  const rest = async (session: Session): Promise<void> => {
    const isResting = !session.isTask && session.pid !== null && (await interrupt(session));
    if (!isResting || !session.isAlive) await lifecycle.stop(session);
  };
  const warn = (error: unknown): void => {
    const { message, hint } = reportOf(error);
    held.notify({ level: 'warning', text: `${message} ${hint}` });
  };
  try {
    return await held.repository.locks.unlocked(async () => {
      await Promise.all(
        there.filter(({ isInTurn, isTask, state }) => isInTurn || isTask || state === 'setup').map(rest),
      );
      await checkpointer.closeTurns(worktree);
      return job();
    });
  } finally {
    for (const agent of agents) if (!agent.isRunning) await launcher.restart(held, agent).catch(warn);
  }
}
