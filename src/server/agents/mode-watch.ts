// Follows the model and the plan mode of an agent that was given one, so that a resume or a fork goes on as it was left.
import { setTimeout as delay } from 'node:timers/promises';
import { type Mode, modelAfter, showsPlanning } from '../../agents/modes.ts';
import type { Planning, Profile } from '../../agents/profile.ts';
import type { Pane } from '../panes/pane.ts';

export const MISSED_PLAN = 'Plan mode did not come on. Turn it on in the pane before you send a prompt.';

/** How long the screen may take to show a key's effect. A second press would turn the mode off again. */
const SWITCH_MS = 8000;
const POLL_MS = 50;

function learn(session: Pane, changes: Required<Mode>): void {
  const { model, plan } = session.record;
  if (changes.model === model && changes.plan === plan) return;
  Object.assign(session.record, changes);
  session.emit('change');
}

export function learnModel(session: Pane, reported?: string): void {
  const { model, plan } = session.record;
  if (model && reported) learn(session, { model: modelAfter(model, reported), plan });
}

export function learnPlanning(session: Pane, isOn?: boolean): void {
  if (isOn !== undefined) learn(session, { model: session.record.model, plan: isOn });
}

export function learnFromScreen(session: Pane, profile: Profile, screen: string, followsPlan: boolean): void {
  if (session.record.model) learnModel(session, profile.modelOn?.(screen));
  if (followsPlan && profile.planning) learnPlanning(session, showsPlanning(profile.planning, screen));
}

/** For an agent that is ready for a prompt. Presses its key if it needs one, and says whether the mode is then on. */
export async function enterPlanning(session: Pane, planning: Planning): Promise<boolean> {
  const isOn = async (): Promise<boolean> => showsPlanning(planning, (await session.read()).text) === true;
  if (await isOn()) return true;
  if (!planning.key) return false;
  await session.type(planning.key);
  for (const deadline = Date.now() + SWITCH_MS; Date.now() < deadline; await delay(POLL_MS))
    if (await isOn()) return true;
  return false;
}
