import { SpinneyError } from '../../base/errors.ts';
import type { Launcher } from '../create/launcher.ts';
import { type Caller, withLock } from '../rpc/caller.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { agentOf } from './conversation.ts';
import { deliver } from './deliver.ts';

function noAgent({ record: { name } }: Session, why: string): SpinneyError {
  return new SpinneyError('no-agent', `${name} ${why}.`, `Start an agent beside it: spinney new --in ${name}`);
}

/** For a session that has ended. Call it with the lock held. */
export async function resumeWithPrompt(
  launcher: Launcher,
  caller: Caller,
  session: Session,
  text: string,
): Promise<void> {
  const { record } = session;
  const { profile, runsAsTyped } = agentOf(record);
  const { pendingArgs } = record;
  // A first prompt that it never got is not dropped for this one.
  const promptArgs = profile.promptArgs?.(
    pendingArgs.length > 0 && record.prompt ? `${record.prompt}\n\n${text}` : text,
  );
  if (!promptArgs || runsAsTyped) throw noAgent(session, 'is not running, and its command takes no prompt');
  record.pendingArgs = promptArgs;
  await launcher.restart(caller, session).catch((error: unknown) => {
    record.pendingArgs = pendingArgs;
    throw error;
  });
}

/** Gives an agent its next task, and resumes it for that if it has ended. */
export async function promptAgent(
  sessions: Sessions,
  launcher: Launcher,
  caller: Caller,
  session: Session,
  text: string,
): Promise<void> {
  if (agentOf(session.record).isShell) throw noAgent(session, 'is a shell, which would run a prompt as commands');
  const resume = async (held: Caller): Promise<boolean> => {
    // It may have been resumed or removed while this waited its turn.
    if ((await sessions.claim(held.repository, session.record.id)).isRunning) return false;
    await resumeWithPrompt(launcher, held, session, text);
    return true;
  };
  if (session.isRunning || !(await withLock(caller, resume))) await deliver(sessions, caller, session, text, 'prompt');
}
