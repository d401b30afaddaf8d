// Whether an agent has finished. Doubt means no: a merge that waits costs a key, and one that lands too soon an undo.

import { type StateReading, TURN_FAILED } from '../../agents/state.ts';
import { nonEmptyLines } from '../../base/text.ts';
import type { SessionState } from '../../protocol/sessions.ts';

/** All that tells how a session stands. */
export interface Signs {
  state: SessionState;
  exitCode: number | null;
  /** A crash or a shutdown ended it. */
  hasCrashed: boolean;
  /** It is at work, or has been given a prompt that it has yet to take up. */
  isBusy: boolean;
  /** Its program runs one prompt and exits. */
  isTask: boolean;
  /** Unset for a plain command, which only its exit code speaks for. */
  agent?: AgentSigns;
}

export interface AgentSigns {
  /** What its turns are known by, at best. Unset if no server has followed this run, or it has had no turn. */
  knownBy?: 'hooks' | 'reports' | 'screen';
  /** A hook said that its last turn was over. */
  hasStopped: boolean;
  reading?: Pick<StateReading, 'state' | 'isInterrupted'>;
  /** Why its last turn failed, a usage limit included. */
  failure: string | null;
  /** It has asked something and carried on without the answer. */
  hasOpenQuestion: boolean;
  /** As a task, it needed a permission that no one was there to give. */
  wasRefused?: boolean;
  /** It is in plan mode, so the work itself has yet to begin. */
  isPlanning?: boolean;
  lastWords: string;
}

export type Readiness =
  | { kind: 'busy' | 'finished' }
  /** The user can set it going again with a reply. */
  | { kind: 'held'; reason: string }
  /** Whatever it does next may not be the work that the user meant to land. */
  | { kind: 'interrupted'; reason: string }
  /** Its program is over, and did not finish. */
  | { kind: 'over'; reason: string };

/** A fence that is never closed hides nothing, since a long message may have been cut there. */
const CODE = /```[\s\S]*?```|`[^`\n]*`/g;
const HEADING = /^#+ .*/gm;
/** Not that of an address, as in "?page=2", nor an operator with spaces around it. */
const QUESTION_MARK = /[^\s?]\?+[)*_"”]*(\s|$)|\p{L}\s\?$|[？؟]/mu;
/** Not "let me know if…", which agents say of finished work. */
const ASKS_IN_WORDS =
  /\b(please (confirm|clarify|choose|pick|decide|advise|specify|provide|tell me)|(let me know|tell me) (which|whether|how you|what you)|(need|awaiting|waiting for) your (input|answer|reply|confirmation|decision|approval|go-ahead))\b/i;
const LIST_ITEM = /^\s*([-*•]|\w{1,2}[.)]|\(\w\)) /;
/** A program that only its screen speaks for has no other way to say these. */
const SAYS_INTERRUPTED = /\^C|\b(Keyboard)?Interrupt(ed)?\b|\bcancell?ed\b/i;
const SAYS_ERROR = /\w*Error\b|^\W*(error|fatal)\b|\b(rate|usage) limit\b/m;

const IN_ERROR: Readiness = { kind: 'held', reason: 'Its turn ended in an error.' };

export function asksSomething(message: string): boolean {
  const prose = message.replace(CODE, 'code').replace(HEADING, '');
  return QUESTION_MARK.test(prose) || ASKS_IN_WORDS.test(prose);
}

/** The last line of a screen's text. If that ends a list, as of choices, it is from the line before the list on. */
export function closingLines(text: string): string {
  const lines = nonEmptyLines(text);
  return lines
    .slice(
      Math.max(
        0,
        lines.findLastIndex((line) => !LIST_ITEM.test(line)),
      ),
    )
    .join('\n');
}

function wasInterrupted({ knownBy, hasStopped, reading, lastWords }: AgentSigns): boolean {
  // No agent calls a hook for Esc or for a refusal.
  if (knownBy === 'hooks') return !hasStopped;
  if (reading && (reading.state !== 'idle' || reading.isInterrupted)) return true;
  return knownBy === 'screen' && SAYS_INTERRUPTED.test(lastWords);
}

function endOfTurn(agent: AgentSigns, isTask: boolean): Readiness {
  const { knownBy, failure, hasOpenQuestion, lastWords } = agent;
  if (failure === TURN_FAILED) return IN_ERROR;
  if (failure) return { kind: 'held', reason: `Its turn failed: ${failure.replace(/\.$/, '')}.` };
  if (agent.wasRefused) return { kind: 'held', reason: 'It was refused a permission.' };
  if (!isTask && wasInterrupted(agent)) return { kind: 'interrupted', reason: 'Its turn was cut short.' };
  if (agent.isPlanning) return { kind: 'held', reason: 'It is still in plan mode.' };
  if (hasOpenQuestion || asksSomething(lastWords)) return { kind: 'held', reason: 'Its turn ended in a question.' };
  if (!isTask && knownBy === 'screen' && SAYS_ERROR.test(lastWords)) return IN_ERROR;
  return { kind: 'finished' };
}

export function readinessOf({ state, exitCode, hasCrashed, isBusy, isTask, agent }: Signs): Readiness {
  if (isBusy) return { kind: 'busy' };
  if (state === 'idle') return agent?.knownBy && !isTask ? endOfTurn(agent, false) : { kind: 'busy' };
  if (state === 'stopped')
    return { kind: 'over', reason: hasCrashed ? 'A crash or a shutdown stopped it.' : 'It was stopped.' };
  if (state !== 'exited') return { kind: 'busy' };
  if (exitCode) return { kind: 'over', reason: `It exited with ${exitCode}.` };
  const last = agent && endOfTurn(agent, isTask);
  return last && 'reason' in last ? { kind: 'over', reason: last.reason } : { kind: 'finished' };
}
