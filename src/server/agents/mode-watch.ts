// Follows the model and the plan mode of an agent that was given one, so that a resume or a fork goes on as it was left.
import { setTimeout as delay } from 'node:timers/promises';
import { type Mode, modelAfter, showsPlanning } from '../../agents/modes.ts';
import type { Planning } from '../../agents/profile.ts';
import { SpinneyError } from '../../base/errors.ts';
import type { Pane } from '../panes/pane.ts';

export const MISSED_PLAN = 'Plan mode did not come on. Turn it on in the pane before you send a prompt.';

/** How long the screen may take to show a key's effect. An agent that is still starting passes over the key. */
const SWITCH_MS = 1500;
const MAX_PRESSES = 12;
const POLL_MS = 50;

function learn(session: Pane, changes: Required<Mode>): void {
  const { model, plan } = session.record;
  if (changes.model === model && changes.plan === plan) return;
  Object.assign(session.record, changes);
  session.emit('change');
}

export function learnModel(session: Pane, reported?: string): void {
  const { model, plan } = session.record;
  if (model && reported) learn(session, { model: modelAfter(model, reported, plan), plan });
}

export function learnPlanning(session: Pane, plan: boolean): void {
  learn(session, { model: session.record.model, plan });
}

/**
 * For an agent that looks ready for a prompt. Presses its key if it needs one, and says whether the mode is then on.
 * Undefined while it is still starting, or has a dialog up that would take the key.
 */
export async function enterPlanning(
  session: Pane,
  planning: Planning,
  isIdle: () => boolean,
): Promise<boolean | undefined> {
  const shown = async (): Promise<boolean | undefined> => showsPlanning(planning, (await session.read()).text);
  const { key } = planning;
  // Until then, the screen may be that of its last run.
  if (!isIdle()) return undefined;
  if (await shown()) return true;
  for (let presses = 0; key && presses < MAX_PRESSES; presses++) {
    if (!isIdle()) return undefined;
    await session.type(key);
    for (const end = Date.now() + SWITCH_MS; Date.now() < end && !(await shown()); ) await delay(POLL_MS);
    // An earlier press, or a conversation that it was loading, may have turned the mode on. This press then turns it off.
    if ((presses > 0 || session.record.hasConversed) && (await shown())) await delay(SWITCH_MS);
    if (await shown()) return true;
  }
  return false;
}

/** Text from a script or another agent was meant for a planner too. */
export function requirePlanning({ record: { name } }: Pane, lacksPlan: boolean): void {
  if (!lacksPlan) return;
  const hint = 'Turn it on in the pane, or type the prompt there to go on without it.';
  throw new SpinneyError('not-submitted', `${name} was asked to plan, but its plan mode has not come on.`, hint);
}
