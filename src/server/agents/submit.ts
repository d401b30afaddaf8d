import { setTimeout as delay } from 'node:timers/promises';
import { showsPlanning } from '../../agents/modes.ts';
import type { Profile } from '../../agents/profile.ts';
import type { StateReading } from '../../agents/state.ts';
import { SpinneyError } from '../../base/errors.ts';
import { lettersOf } from '../../base/text.ts';
import type { Moment, ScreenText } from '../../protocol/terminal-server.ts';
import type { Pane } from '../panes/pane.ts';
import { until } from '../process/waiting.ts';
import { notPlanning, switchToPlanning } from './mode-watch.ts';

/** Agents take an Enter that arrives together with text for part of a paste, and do not submit. */
export const PAUSE_BEFORE_ENTER_MS = 150;
/** Agents pass over keys that come just after a dialog opens, which were meant for what was there before. */
export const DIALOG_AGE_MS = 1500;
/** Each bounds a wait for a sign that an agent which we misjudge will never give. */
const ECHO_MS = 8000;
const UPTAKE_MS = 2500;
const UPTAKE_ROUNDS = 4;
const ECHO_POLL_MS = 15;
const PROBE_CHARS = 8;
/** A spinner may be drawn between a look and the key. Then there is another look. */
const MAX_LOOKS = 20;

/** What is known of the agent that is to get a prompt. */
export interface Recipient {
  readonly launched: { profile: Profile };
  readonly reading?: StateReading;
  /** Counts the changes of `reading`, so that one dialog can be told from the next. */
  readonly changes: number;
  readonly hooks: { unguarded: string | null };
  /** What its input box may hold: a prompt that it gave back, one that a rewind put there, or what the user has typed. */
  inBox: 'nothing' | 'leftovers' | 'offer' | 'draft';
  /** Its next prompt has to reach it in plan mode. */
  readonly owesPlan: boolean;
  catchUp(): Promise<ScreenText>;
}

/** A terminal sends a pasted line break as a carriage return. */
export function asPasted(text: string): string {
  return text.replace(/\r?\n/g, '\r');
}

/** A command of the agent's own begins no turn, and may open a menu. */
export function isCommand(text: string): boolean {
  return /^[/!]/.test(text);
}

export async function pauseBeforeEnter(session: Pane): Promise<void> {
  const isAtRest = session.state === 'idle' || session.state === 'running';
  await Promise.all([delay(PAUSE_BEFORE_ENTER_MS), isAtRest && session.beforePrompt?.()]);
}

function isClear({ reading }: Recipient): boolean {
  return reading?.state !== 'needs-input';
}

/** Types unless the pane has moved on from the moment that `look` gives. With no moment, it gives up. */
export async function typeAfterLook(
  session: Pane,
  text: string,
  isPaste: boolean,
  look: () => Promise<Partial<Moment> | undefined>,
): Promise<boolean> {
  for (let looks = 0; looks < MAX_LOOKS; looks++) {
    const moment = await look();
    if (!moment) break;
    if (await session.typeIfStill(text, isPaste, moment)) return true;
  }
  return false;
}

/** Types if `mayType` allows it. It is asked again if the program gives any sign before the key is in. */
export function typeIf(
  session: Pane,
  watch: Recipient,
  text: string,
  isPaste: boolean,
  mayType: (screen: ScreenText) => boolean,
): Promise<boolean> {
  return typeAfterLook(session, text, isPaste, async () => {
    const screen = await watch.catchUp();
    return mayType(screen) ? { signals: screen.signals } : undefined;
  });
}

/** Where a pasted text shows: as its end, or as the note that stands for a long one. */
export function sightingsOf(text: string, screen: string): string[] {
  const letters = lettersOf(screen);
  // With what lies before it, so that a new sighting is known even if an old one has scrolled away meanwhile.
  return [
    ...letters.matchAll(new RegExp(`${lettersOf(text).slice(-PROBE_CHARS)}|[Pp]asted\\D{0,8}\\d*|Paste\\d+`, 'g')),
  ].map(({ 0: seen, index }) => letters.slice(Math.max(0, index - PROBE_CHARS), index) + seen);
}

/** Pastes, and says whether that shows. */
async function pasteAndSee(session: Pane, watch: Recipient, text: string): Promise<boolean> {
  const paste = (): Promise<boolean> => typeIf(session, watch, text, true, () => isClear(watch));
  if (!lettersOf(text)) return paste();
  const before = sightingsOf(text, (await session.read()).text);
  if (!(await paste())) return false;
  for (const deadline = Date.now() + ECHO_MS; Date.now() < deadline; await delay(ECHO_POLL_MS)) {
    const now = sightingsOf(text, (await session.read()).text);
    if (now.length > before.length || now.some((sighting) => !before.includes(sighting))) return true;
  }
  return false;
}

function notSubmitted({ record: { name } }: Pane, why: string): SpinneyError {
  return new SpinneyError(
    'not-submitted',
    `${name} has not taken the text: ${why}.`,
    `It may still be in its input box. See: spinney capture ${name}`,
  );
}

export function withdrawOffer(session: Pane): void {
  if (session.record.offeredPrompt === null) return;
  session.record.offeredPrompt = null;
  session.emit('change');
}

/** Puts the prompt that a rewind dropped in the input box, unless something else has come first. */
export function makeOffer(session: Pane, watch: Recipient): Promise<void> {
  return session.deliveries.run(async () => {
    const { offeredPrompt } = session.record;
    if (!offeredPrompt || watch.inBox !== 'nothing' || watch.reading?.state !== 'idle') return;
    watch.inBox = 'offer';
    if (!(await pasteAndSee(session, watch, asPasted(offeredPrompt))) && watch.inBox === 'offer')
      watch.inBox = 'nothing';
  });
}

/** Empties the input box of any text that the user has neither typed nor touched. */
export async function makeRoom(session: Pane, watch: Recipient): Promise<void> {
  const { clearKey } = watch.launched.profile;
  withdrawOffer(session);
  if (!clearKey || (watch.inBox !== 'leftovers' && watch.inBox !== 'offer')) return;
  watch.inBox = 'nothing';
  await session.type(clearKey);
  await delay(PAUSE_BEFORE_ENTER_MS);
}

/** Adds a prompt to its input box, after any draft. */
export async function putInBox(session: Pane, watch: Recipient, given: string): Promise<void> {
  const { hasHooks } = watch.launched.profile;
  // After a backslash Enter only breaks the line, and after a word like @file it completes that.
  const ending = hasHooks && /(\\|[@$]\S*)$/.test(given.slice(-300)) ? ' ' : '';
  const text = asPasted(`${watch.inBox === 'draft' ? '\n\n' : ''}${given}${ending}`);
  await makeRoom(session, watch);
  // Pasted, since typing opens menus as it goes.
  if (!(await pasteAndSee(session, watch, text)) && hasHooks)
    throw notSubmitted(session, 'it does not show it, as when a menu is open');
}

/** Submits a prompt to an agent that is idle or working, and if it was idle, waits until it has begun. */
export async function submit(session: Pane, watch: Recipient, given: string): Promise<void> {
  await putInBox(session, watch, given);
  await submitBox(session, watch, given);
}

/** For a prompt that shows in its input box. */
export async function submitBox(session: Pane, watch: Recipient, given: string): Promise<void> {
  const { dropsEnter, hasHooks, planning } = watch.launched.profile;
  // The echo proves that it has read every earlier key, so none is left that could switch the mode before Enter.
  const toggled = watch.owesPlan && planning?.key && !isCommand(given) ? planning : undefined;
  if (toggled && isClear(watch) && !(await switchToPlanning(session, toggled))) {
    watch.inBox = 'draft';
    throw notPlanning(session);
  }
  // From the echo, since a busy agent reads late.
  await pauseBeforeEnter(session);
  const { text: screen } = await watch.catchUp();
  const { changes, reading } = watch;
  const mayEnter = ({ text }: ScreenText): boolean => isClear(watch) && (!toggled || !!showsPlanning(toggled, text));
  const pressEnter = (): Promise<boolean> => typeIf(session, watch, '\r', false, mayEnter);
  if (!(await pressEnter()))
    throw toggled && isClear(watch)
      ? notPlanning(session)
      : notSubmitted(session, 'a dialog has come up, and Enter would answer that');
  watch.inBox = 'nothing';
  const hasBegun = (): boolean => watch.changes !== changes || reading?.state === 'working' || session.pid === null;
  const mustBegin = hasHooks && !isCommand(given);
  for (let round = 0; round < (mustBegin ? UPTAKE_ROUNDS : 1); round++) {
    if (round > 0 && dropsEnter) await pressEnter();
    if (await until(session, 'state', hasBegun, { timeoutMs: UPTAKE_MS })) return;
    // With its hooks off, a short turn can begin and end between two looks at its screen.
    if (watch.hooks.unguarded && (await session.read()).text !== screen) return;
  }
  if (mustBegin) throw notSubmitted(session, 'no turn has begun');
}
