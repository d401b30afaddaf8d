import { noop } from 'es-toolkit';
import { lastPresent, notePresent } from '../../../client/presence.ts';
import { countHappenings } from '../../../protocol/describe/inbox.ts';
import type { UiState } from '../../app/state.ts';
import type { Ui } from '../../app/ui.ts';

/** The user was away if the window was out of focus for this long, or had the focus and got no key for that long. */
const AWAY_MS = { outOfFocus: 2 * 60_000, untouched: 10 * 60_000 };
/** How often it is noted that they are still here. */
const NOTE_MS = 20_000;
const LEAD = 'While you were away';

interface Absence {
  from: number;
  to: number;
  /** How many of its happenings the user has been told of. */
  told: number;
}

/** An earlier absence that the user has not read about yet is told along with this one. */
async function tellWhatWasMissed(ui: Ui, absence: Absence): Promise<void> {
  const { entries } = await ui.client.call('happenings', {});
  const after = (start: number): typeof entries =>
    entries.filter(({ time }) => Date.parse(time) > start && Date.parse(time) <= absence.to);
  const { length } = after(absence.from);
  if (length <= absence.told) return;
  absence.told = length;
  const since = Math.min(absence.from, ui.state.missed?.since ?? absence.from);
  const happenings = after(since);
  ui.update({ missed: { since, happenings } });
  // A warning from the start matters more.
  if (!ui.state.isInInbox && (ui.state.message ?? LEAD).startsWith(LEAD))
    ui.say(`${LEAD}: ${countHappenings(happenings)}. ${ui.keyHint('inbox')} tells more.`);
}

function placesOnline({ projects = [], hosts = [] }: UiState): number {
  const all = [...projects, ...hosts, ...projects.flatMap((project) => project.hosts ?? [])];
  return all.filter(({ state }) => state === 'online').length;
}

/** Tells the user what they have missed, now and whenever they come back. Call the function that it returns as the UI ends. */
export function followAbsences(ui: Ui, env: NodeJS.ProcessEnv): () => Promise<void> {
  let absence: Absence | undefined;
  const tell = (): void => void (absence && tellWhatWasMissed(ui, absence).catch(noop));
  const welcome = async (awayMs: number): Promise<void> => {
    const from = await lastPresent(env);
    await notePresent(env);
    if (from === undefined || Date.now() - from < awayMs) return;
    absence = { from, to: Date.now(), told: 0 };
    tell();
  };
  let noting = welcome(0);
  let last = { isInFront: true, at: Date.now() };
  const onInput = (): void => {
    const { isInFront } = ui.state;
    if (isInFront === last.isInFront && (!isInFront || Date.now() - last.at < NOTE_MS)) return;
    const awayMs = last.isInFront ? AWAY_MS.untouched : AWAY_MS.outOfFocus;
    last = { isInFront, at: Date.now() };
    noting = noting.then(() => (isInFront ? welcome(awayMs) : notePresent(env)));
  };
  // Once the keys have been handled, since one of them may tell of the focus.
  ui.client.on('keys', () => queueMicrotask(onInput));
  // Other projects and hosts are reached after the first frame.
  let online = placesOnline(ui.state);
  ui.client.on('sessions', () => {
    if (placesOnline(ui.state) > online) tell();
    online = placesOnline(ui.state);
  });
  // A window that is closed from afar was left when it lost the focus.
  return async () => (last.isInFront ? notePresent(env) : undefined);
}
