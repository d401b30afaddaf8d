import { SpinneyError } from '../../base/errors.ts';
import { restartSession } from '../launch.ts';
import { type Request, withLock } from '../request.ts';
import type { Session } from '../sessions/session.ts';
import { agentOf } from './conversation.ts';
import { deliver } from './deliver.ts';

function noAgent({ record: { name } }: Session, why: string): SpinneyError {
  return new SpinneyError('no-agent', `${name} ${why}.`, `Start an agent beside it: spinney new --in ${name}`);
}

/** For a session that has ended. Call it with the lock held. */
export async function resumeWithPrompt(request: Request, session: Session, text: string): Promise<void> {
  const { record } = session;
  const { profile, runsAsTyped } = agentOf(record);
  const { pendingArgs } = record;
  // A first prompt that it never got is not dropped for this one.
  const promptArgs = profile.promptArgs?.(
    pendingArgs.length > 0 && record.prompt ? `${record.prompt}\n\n${text}` : text,
  );
  if (!promptArgs || runsAsTyped) throw noAgent(session, 'is not running, and its command takes no prompt');
  record.pendingArgs = promptArgs;
  await restartSession(request, session).catch((error: unknown) => {
    record.pendingArgs = pendingArgs;
    throw error;
  });
}

/** Gives an agent its next task, and resumes it for that if it has ended. */
export async function promptAgent(request: Request, session: Session, text: string): Promise<void> {
  if (agentOf(session.record).isShell) throw noAgent(session, 'is a shell, which would run a prompt as commands');
  const resume = async (held: Request): Promise<boolean> => {
    // It may have been resumed or removed while this waited its turn.
    if ((await held.workspace.sessions.claim(held.repository, session.record.id)).isRunning) return false;
    await resumeWithPrompt(held, session, text);
    return true;
  };
  if (session.isRunning || !(await withLock(request, resume))) await deliver(request, session, text, 'prompt');
}
