// Gathers what readiness.ts judges a session by.

import { lastWordsOn } from '../../agents/dialogs/screen.ts';
import { exists } from '../../base/files.ts';
import { MAX_LAST_MESSAGE_CHARS } from '../../base/limits.ts';
import { agentOf } from '../agents/conversation.ts';
import type { AgentWatch } from '../agents/watch.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import type { Meters } from '../usage/meters.ts';
import { type AgentSigns, closingLines, type Readiness, readinessOf } from './readiness.ts';

export function isMidTurn({ state, isInTurn, isRunning, isAlive }: Session): boolean {
  const isBeingSettled = isRunning && !isAlive;
  return isInTurn || isBeingSettled || ['setup', 'working', 'needs-input'].includes(state);
}

/** Its files may be changing: it is at work, or another session in its worktree is, or one that it started. */
export function isAtWork(sessions: Sessions, session: Session): boolean {
  const isInvolved = (other: Session): boolean =>
    (other.record.worktreeId === session.record.worktreeId && !other.record.beside) ||
    sessions.ancestorsOf(other).includes(session);
  return sessions.all.some(
    (other) => (isMidTurn(other) || (other.isTask && other.isAlive) || owesTurn(other)) && isInvolved(other),
  );
}

function owesTurn({ watch }: Session): boolean {
  return watch?.turns.owesTurn ?? false;
}

function knownBy(watch?: AgentWatch): AgentSigns['knownBy'] {
  if (!watch?.turns.saved.hasBegun) return undefined;
  if (watch.hooks.heard.status === 'heard') return 'hooks';
  return watch.hasReported ? 'reports' : 'screen';
}

async function wasRefused({ isTask, isRunning, record }: Session): Promise<boolean> {
  const transcript = isTask && !isRunning && record.conversation?.transcript;
  if (!transcript || !(await exists(transcript))) return false;
  for await (const _ of agentOf(record).profile.refusals?.(transcript) ?? []) return true;
  return false;
}

async function signsOfAgent(session: Session): Promise<AgentSigns> {
  const { lastWatch: watch, record } = session;
  const { stop } = watch?.hooks.heard ?? {};
  const { text, gist } = lastWordsOn((await session.read(true)).text);
  const onScreen = `${gist}\n${closingLines(text)}`;
  const { message = onScreen } = stop ?? {};
  // A hook gives only the start of a very long one.
  const isCut = message.length > MAX_LAST_MESSAGE_CHARS;
  const failure = agentOf(record).profile.failure?.test(gist) ? gist : null;
  return {
    knownBy: knownBy(watch),
    hasStopped: stop !== undefined,
    reading: watch?.reading,
    failure: session.detail ?? watch?.reading?.detail ?? failure,
    hasOpenQuestion: !!session.watch?.hooks.requests.aside,
    wasRefused: await wasRefused(session),
    isPlanning: record.plan && !!agentOf(record).profile.planning?.indicator,
    lastWords: isCut ? `${message}\n${onScreen}` : message,
  };
}

export async function readReadiness(sessions: Sessions, meters: Meters, session: Session): Promise<Readiness> {
  // A prompt on its way counts as given.
  await session.deliveries.run(async () => {});
  if (isAtWork(sessions, session)) return { kind: 'busy' };
  // Only a transcript tells of a usage limit.
  await meters.refresh([session]);
  const { record } = session;
  const isAgent = session.hasTurns || !!agentOf(record).profile.promptArgs;
  const agent = isAgent ? await signsOfAgent(session) : undefined;
  if (!session.deliveries.isIdle) return readReadiness(sessions, meters, session);
  const { state, isTask } = session;
  const isBusy = isAtWork(sessions, session);
  return readinessOf({ state, exitCode: record.exitCode, hasCrashed: record.isInterrupted, isBusy, isTask, agent });
}
