import { rm } from 'node:fs/promises';
import type { Repository } from '../../worktree/repository.ts';
import type { Notes } from '../panes/notes.ts';
import type { Uses } from '../services.ts';
import type { Session } from '../sessions/session.ts';

/** Claude Code names a subagent's worktree so. Any other is for the conversation itself, and outlasts the turn. */
export const SUBAGENT_NAME = /^agent-\w+$/;

interface Loan {
  /** The id of the session whose agent uses the worktree. */
  borrower: string;
  /** The name that it asked for, and the one that it got. */
  wanted: string;
  name: string;
  /** The link that tells the guard. */
  file: string;
}

export function loanOf(holder: Session): Notes<{ loan: Loan }> {
  return holder.notes.part('subagent');
}

/** Claude Code often does not say when it is done with a worktree. Then the usual rules of an exit apply. */
export function releaseWhenDone(
  { sessions, lifecycle, log }: Uses<'sessions' | 'lifecycle' | 'log'>,
  repository: Repository,
  holder: Session,
): void {
  const loan = loanOf(holder).get('loan');
  if (!loan) return;
  const { borrower: id, name, file } = loan;
  const release = async (): Promise<void> => {
    holder.releaseWorktree = undefined;
    sessions.off('change', releaseIfDone);
    // If its work is kept, a resume starts a real agent on it.
    const { agent, command, profile } = sessions.find(id)?.record ?? sessions.findClosed(id) ?? holder.record;
    Object.assign(holder.record, { agent, command: profile ? command : command.slice(0, 1), profile });
    await rm(file, { force: true });
    const cleanUp = async (held: Repository): Promise<void> => {
      const { worktree } = holder;
      if (!worktree || !holder.isRunning) return sessions.save();
      if (sessions.isLastInWorktree(holder)) await lifecycle.remove(held, worktree, { cause: 'exit' }, 0);
      await lifecycle.stop(holder);
    };
    await lifecycle.settle(repository, holder.record.worktreeId, [holder], cleanUp);
  };
  const releaseIfDone = (): void => {
    const borrower = sessions.find(id);
    const isDone = !borrower?.isAlive || !holder.isRunning || (SUBAGENT_NAME.test(name) && borrower.state === 'idle');
    if (isDone) holder.releaseWorktree?.().catch((error: unknown) => log.error(`cleaning up ${name}`, error));
  };
  holder.releaseWorktree = release;
  sessions.on('change', releaseIfDone);
}
