import { setTimeout as delay } from 'node:timers/promises';
import { offerFor, reportedKind } from '../../agents/dialogs/offer.ts';
import { readDialog } from '../../agents/dialogs/screen.ts';
import { SpinneyError } from '../../base/errors.ts';
import type { ScreenText } from '../../protocol/terminal-server.ts';
import type { Launcher } from '../create/launcher.ts';
import { until } from '../process/waiting.ts';
import { isAnyAgent } from '../rpc/agent-callers.ts';
import { type Caller, withLock } from '../rpc/caller.ts';
import { onlyForTheUser } from '../rpc/permissions.ts';
import type { Handler } from '../services.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { agentOf } from './conversation.ts';
import { notPlanning } from './mode-watch.ts';
import { afterNews, markTold } from './news.ts';
import { asPasted, DIALOG_AGE_MS, isCommand, makeRoom, pauseBeforeEnter, submit, typeIf } from './submit.ts';
import type { AgentWatch } from './watch.ts';

/** An agent that has given no sign of its state by now is taken to be ready. */
const START_UP_MS = 30_000;

const CONTINUE =
  'You were interrupted by a crash or a shutdown. Check how far your last step got, then continue where you left off.';

interface Delivery {
  text: string;
  /** A `prompt` is never the answer to a dialog. */
  as: 'keys' | 'line' | 'prompt';
  /** Unset for the user. An `ancestor` may answer a question, and no agent any other dialog. */
  agent?: 'ancestor' | 'other';
}

export const send: Handler<'send'> = async ({ sessions, retirement }, request, { text, enter, ...params }) => {
  const session = sessions.require(params.session);
  const isFromAgent = params.isFromAgent || (await isAnyAgent(request));
  const isAncestor = sessions.ancestorsOf(session).some((each) => each === request.session());
  const agent = isFromAgent ? (isAncestor ? 'ancestor' : 'other') : undefined;
  await retirement.aside(untilSetUp(sessions, request.signal, session));
  await deliver(sessions, request, session, { text, as: enter ? 'line' : 'keys', agent });
};

export const prompt: Handler<'prompt'> = async (services, request, params) => {
  const { sessions, retirement } = services;
  await retirement.aside(untilSetUp(sessions, request.signal, sessions.require(params.session)));
  await givePrompt(services, request, params);
};

/** Gives an agent its next task, and resumes it for that if it has ended. */
export const givePrompt: Handler<'prompt'> = async ({ sessions, launcher }, request, { session: nameOrId, text }) => {
  const session = sessions.require(nameOrId);
  if (agentOf(session.record).isShell) throw noAgent(session, 'is a shell, which would run a prompt as commands');
  if (session.record.beside) throw noAgent(session, 'is a split, whose program would take a prompt for its own keys');
  const resume = async (held: Caller): Promise<boolean> => {
    // It may have been resumed or removed while this waited its turn.
    if ((await sessions.claim(held.repository, session.record.id)).isRunning) return false;
    await resumeWithPrompt(launcher, held, session, text);
    return true;
  };
  if (session.isRunning || !(await withLock(request, resume)))
    await deliver(sessions, request, session, { text, as: 'prompt' });
};

/** What an interrupted session's agent is told so that it goes on, if it was in the middle of a turn. */
export function promptToContinue({ record }: Session): string | undefined {
  const { profile, runsAsTyped } = agentOf(record);
  const wasMidTurn = record.isInterrupted && ['working', 'needs-input'].includes(record.lastState);
  // One that never took up its first prompt gets that.
  const isDue = wasMidTurn && record.firstStart !== null && record.pendingArgs.length === 0;
  return isDue && profile.promptArgs && !runsAsTyped ? CONTINUE : undefined;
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
  const { pendingArgs, pendingPrompt } = record;
  const first = pendingPrompt ?? record.prompt;
  // A first prompt that it never got is not dropped for this one.
  const whole = pendingArgs.length > 0 && first ? `${first}\n\n${text}` : text;
  const news = session.hadHooks ? null : record.toTell;
  const promptArgs = profile.promptArgs?.(afterNews(news, whole));
  if (!promptArgs || runsAsTyped) throw noAgent(session, 'is not running, and its command takes no prompt');
  Object.assign(record, { pendingArgs: promptArgs, pendingPrompt: whole });
  await launcher.restart(caller, session).catch((error: unknown) => {
    Object.assign(record, { pendingArgs, pendingPrompt });
    throw error;
  });
  markTold(session, news);
}

function noAgent({ record: { name } }: Session, why: string): SpinneyError {
  return new SpinneyError('no-agent', `${name} ${why}.`, `Start an agent beside it: spinney new --in ${name}`);
}

/** Gives text to a session's program once that is ready for it. */
function deliver(sessions: Sessions, caller: Caller, session: Session, delivery: Delivery): Promise<void> {
  const { as } = delivery;
  return session.deliveries.run(async () => {
    await untilReady(sessions, caller.signal, session, as);
    const { name } = session.record;
    if (!session.isAlive || (as === 'prompt' && session.pid === null))
      throw new SpinneyError('not-running', `${name} is not running.`, `Start it again first: spinney resume ${name}`);
    if (session.isTask && as === 'prompt') {
      const hint = `When it has ended: spinney resume ${name} --prompt TEXT`;
      throw new SpinneyError('no-agent', `${name} is running headless, and takes no prompt.`, hint);
    }
    return give(session, session.isTask ? undefined : session.watch, delivery);
  });
}

function atDialog(
  { record: { name } }: Session,
  { reading }: AgentWatch,
  toSend = 'the number of a choice',
): SpinneyError {
  return new SpinneyError(
    'needs-input',
    `${name} is waiting for an answer${reading?.detail ? ` (${reading.detail})` : ''}, and this text could be taken for one.`,
    `See what it asks with "spinney capture ${name}", then answer in its pane or send ${toSend}.`,
  );
}

/** For any text but the user's own. A program has to say that it asks a question, and its screen has to bear that out. */
function mayReach({ state, watch }: Session, { agent }: Delivery, screen?: ScreenText): boolean {
  if (state !== 'needs-input') return true;
  if (agent !== 'ancestor' || !watch || !screen) return false;
  const { reading, launched, hooks } = watch;
  const { profile } = launched;
  const open = hooks.requests.distinct;
  const { kind } = offerFor(readDialog(screen.text, screen.size.rows, !!profile.hasHooks), open, { profile, reading });
  return kind === 'question' && reportedKind(reading, open) === 'question';
}

async function typeText(
  session: Session,
  watch: AgentWatch | undefined,
  delivery: Delivery,
  enter: boolean,
): Promise<void> {
  const dialog = session.state === 'needs-input' ? watch?.changes : undefined;
  const isAnswerToSetup = session.pid === null && !session.isInSetupStep;
  const isKeptFromDialogs = delivery.agent || delivery.as === 'prompt';
  const put = async (text: string, isPaste: boolean): Promise<void> => {
    if (!watch || !isKeptFromDialogs) return isPaste ? session.paste(text) : session.type(text);
    if (!(await typeIf(session, watch, text, isPaste, (screen) => mayReach(session, delivery, screen))))
      throw delivery.agent ? onlyForTheUser() : atDialog(session, watch);
  };
  const text = asPasted(delivery.text);
  // Typed, several lines would be submitted one by one.
  await put(text, text.includes('\r'));
  if (!enter || isAnswerToSetup) return;
  await pauseBeforeEnter(session);
  // If the text has answered a dialog by itself, Enter would answer the next.
  if (dialog === undefined || dialog === watch?.changes) await put('\r', false);
}

/** The text is for the program, not for an installer. */
async function untilSetUp(sessions: Sessions, signal: AbortSignal, session: Session): Promise<void> {
  const isEarly = session.state === 'setup';
  await until(sessions, 'change', () => session.state !== 'setup', { signal });
  signal.throwIfAborted();
  if (isEarly && session.isInSetupStep) {
    const { name } = session.record;
    const message = `The setup of ${name} is waiting for an answer, and this text could be taken for one.`;
    const hint = `See what it asks with "spinney capture ${name}", answer it, then send this again.`;
    throw new SpinneyError('needs-input', message, hint);
  }
}

async function untilReady(
  sessions: Sessions,
  signal: AbortSignal,
  session: Session,
  as: Delivery['as'],
): Promise<void> {
  await untilSetUp(sessions, signal, session);
  if (as !== 'keys') {
    const hasStarted = (): boolean =>
      !session.watch?.launched.profile.hasHooks ||
      session.isTask ||
      !(session.state === 'running' || (session.state === 'working' && session.watch.opening.awaitsPlan));
    const leftMs = Math.max(0, (session.watch?.startedAt ?? 0) + START_UP_MS - Date.now());
    await until(sessions, 'change', hasStarted, { timeoutMs: leftMs });
    signal.throwIfAborted();
  }
  const dialog = session.state === 'needs-input' ? session.watch : undefined;
  if (dialog?.launched.profile.hasHooks) await delay(Math.max(0, dialog.changedAt + DIALOG_AGE_MS - Date.now()));
}

/** Types, submits or refuses, by what the program is doing now. */
async function give(session: Session, watch: AgentWatch | undefined, delivery: Delivery): Promise<void> {
  const { text: given, as, agent } = delivery;
  const text = asPasted(given);
  if (agent && !mayReach(session, delivery, await watch?.catchUp())) throw onlyForTheUser();
  if (watch?.inBox === 'offer' && as === 'keys' && /^\P{Cc}/u.test(text)) await makeRoom(session, watch);
  if (as === 'keys' || (as === 'line' && isCommand(text))) watch?.opening.yieldMode();
  if (!watch || as === 'keys' || text === '') return typeText(session, watch, delivery, as !== 'keys');
  const { reading } = watch;
  const { hasHooks, asText, numbersOnlyQuestions } = watch.launched.profile;
  if (reading?.state !== 'needs-input')
    return giveLine(session, watch, { ...delivery, text: as === 'prompt' ? (asText?.(given) ?? given) : given });
  if (as === 'prompt') throw atDialog(session, watch);
  if (numbersOnlyQuestions && !reading.takesText) throw atDialog(session, watch, 'empty text for Enter');
  if ((reading.takesText && !numbersOnlyQuestions) || !hasHooks) return typeText(session, watch, delivery, true);
  // These dialogs pass over letters, so even "no" and Enter would mean yes. A number chooses by itself.
  if (!/^\d$/.test(text)) throw atDialog(session, watch);
  return typeText(session, watch, delivery, false);
}

/** A prompt may quote other people, and a shell would run their words. */
async function requireNoShellMode({ record: { name } }: Session, watch: AgentWatch): Promise<void> {
  if (!watch.launched.profile.shellMode?.test((await watch.catchUp()).text)) return;
  throw new SpinneyError(
    'not-submitted',
    `${name} is in shell mode, and would run the text as commands, so nothing was sent.`,
    'Leave that mode in its pane, then send this again.',
  );
}

/** For a program that is not asking anything, and so takes this for a prompt. */
async function giveLine(session: Session, watch: AgentWatch, delivery: Delivery): Promise<void> {
  const { text: given } = delivery;
  if (delivery.as === 'prompt' || delivery.agent) await requireNoShellMode(session, watch);
  // After a draft, a command is only more text.
  if (watch.opening.lacksPlan && (!isCommand(given) || watch.inBox === 'draft')) throw notPlanning(session);
  const news = watch.hooks.areOn || isCommand(given) ? null : session.record.toTell;
  const text = afterNews(news, given);
  watch.turns.onGiven(given);
  const isKnown = watch.reading || watch.owesPlan;
  await (isKnown ? submit(session, watch, text) : typeText(session, watch, { ...delivery, text }, true));
  markTold(session, news);
}
