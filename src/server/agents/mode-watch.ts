// Follows the model and the plan mode of an agent that was given one, so that a resume or a fork goes on as it was left.
import { setTimeout as delay } from 'node:timers/promises';
import { type Mode, modelAfter, showsPlanning } from '../../agents/modes.ts';
import type { Planning } from '../../agents/profile.ts';
import { SpinneyError } from '../../base/errors.ts';
import type { Pane } from '../panes/pane.ts';

/** How long the screen may take to show the key's effect, before the key counts as dropped. */
const SWITCH_MS = 5000;
const MAX_PRESSES = 3;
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

/** Presses its key once if the mode is off, and says whether the mode is then on. */
export async function switchToPlanning(session: Pane, planning: Planning): Promise<boolean> {
  const isOn = async (): Promise<boolean> => {
    let screen = await session.read();
    // Half a frame may lack the indicator, and the key would then turn the mode off.
    for (; screen.isMidUpdate; screen = await session.read()) await delay(POLL_MS);
    return !!showsPlanning(planning, screen.text);
  };
  if (await isOn()) return true;
  if (!planning.key) return false;
  await session.type(planning.key);
  for (const end = Date.now() + SWITCH_MS; Date.now() < end; await delay(POLL_MS)) if (await isOn()) return true;
  return false;
}

/**
 * For an agent that looks ready for a prompt. Undefined while it is still starting, or has a dialog up that would take the key.
 * A press that was only late makes the next one turn the mode off again, which is why `submit` looks once more.
 */
export async function enterPlanning(
  session: Pane,
  planning: Planning,
  isIdle: () => boolean,
): Promise<boolean | undefined> {
  for (let presses = 0; ; presses++) {
    const { title, text } = await session.read();
    if (!isIdle() || planning.isStarting?.(title, text)) return undefined;
    if (presses === MAX_PRESSES) return false;
    if (await switchToPlanning(session, planning)) return true;
  }
}

export function notPlanning({ record: { name } }: Pane): SpinneyError {
  const hint = 'Turn it on in the pane with Shift+Tab, or submit a prompt there to go on without it.';
  return new SpinneyError('not-submitted', `${name} was asked to plan, but its plan mode has not come on.`, hint);
}
