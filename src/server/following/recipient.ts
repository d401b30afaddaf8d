// Which session gets a pull request's feedback.

import { isEmptyObject } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { agentOf } from '../agents/conversation.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';

/** Only an agent does, since any other program might run other people's text as commands. */
function takesFeedback({ record, isRunning, isTask }: Session): boolean {
  const { profile, isShell, runsAsTyped } = agentOf(record);
  if (isShell || record.beside) return false;
  const isAgent = record.profile !== null || !isEmptyObject(profile);
  return isRunning ? isAgent && !isTask : !!profile.promptArgs && !runsAsTyped;
}

/** The session in a worktree that stands for its pull request: an agent, if there is one. */
export function recipientIn(sessions: Sessions, { id }: Worktree): Session | undefined {
  const there = sessions.inWorktree(id);
  return there.find(takesFeedback) ?? there.find(({ record }) => !record.beside) ?? there[0];
}

/** Why a session cannot be sent feedback, if it cannot. */
export function whyNoFeedback(session: Session): SpinneyError | undefined {
  if (takesFeedback(session)) return undefined;
  const { name } = session.record;
  if (session.isRunning && session.isTask) {
    const message = `${name} is running headless, and takes no prompt.`;
    return new SpinneyError('no-agent', message, 'Send it when it has ended.');
  }
  const message = `${name} runs no agent, and its program might run other people's text as commands.`;
  return new SpinneyError('no-agent', message, `Start an agent beside it: spinney new --in ${name}`);
}

export function requireAgent(session: Session): void {
  const refusal = whyNoFeedback(session);
  if (refusal) throw refusal;
}
