import { until } from '../process/waiting.ts';
import type { Session } from '../sessions/session.ts';
import { agentOf } from './conversation.ts';

const ESCAPE = '\x1b';
const CTRL_C = '\x03';
/** How long each key gets to take effect. */
const INTERRUPT_MS = 2500;

/** Brings a program that is working or asking to rest, without ending it. Returns whether it is at rest. */
export async function interrupt(session: Session): Promise<boolean> {
  const isAtRest = (): boolean => !session.isInTurn && !['working', 'needs-input'].includes(session.state);
  // No key reaches a headless run.
  if (session.isTask || !session.watch) return isAtRest();
  const { hasHooks, interruptKey = hasHooks ? ESCAPE : CTRL_C } = agentOf(session.record).profile;
  // An agent's first Esc may only close a menu or a dialog, and its Ctrl+C may quit.
  for (const key of [ESCAPE, interruptKey]) {
    if (isAtRest()) break;
    await session.type(key);
    await until(session, 'state', isAtRest, { timeoutMs: INTERRUPT_MS });
  }
  return isAtRest();
}
