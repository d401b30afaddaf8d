// What can be done to an agent's turn from outside, short of giving it a prompt.

import { compact } from 'es-toolkit';
import { until } from '../process/waiting.ts';
import type { Session } from '../sessions/session.ts';
import { agentOf } from './conversation.ts';

const ESCAPE = '\x1b';
const CTRL_C = '\x03';
/** How long each key gets to take effect. */
const INTERRUPT_MS = 2500;
/** Of what waits to be told, the oldest goes first. */
const MAX_TO_TELL_CHARS = 8000;

/** Has the model learn something along with its next prompt. Returns false if there is no way to tell it. */
export function tellAgent(session: Session, text: string): boolean {
  const { record } = session;
  const { profile, isShell } = agentOf(record);
  if (isShell || !profile.promptArgs) return false;
  record.toTell = compact([record.toTell, text]).join('\n\n').slice(-MAX_TO_TELL_CHARS);
  session.emit('change');
  return true;
}

/** Brings a program that is working or asking to rest, without ending it. Returns whether it is at rest. */
export async function interrupt(session: Session): Promise<boolean> {
  const isAtRest = (): boolean => !session.isInTurn && !['working', 'needs-input'].includes(session.state);
  // No key reaches a headless run.
  if (session.isTask || !session.watch) return isAtRest();
  // An agent's first Esc may only close a menu or a dialog, and its Ctrl+C may quit.
  for (const key of [ESCAPE, agentOf(session.record).profile.hasHooks ? ESCAPE : CTRL_C]) {
    if (isAtRest()) break;
    await session.type(key);
    await until(session, 'state', isAtRest, { timeoutMs: INTERRUPT_MS });
  }
  return isAtRest();
}
