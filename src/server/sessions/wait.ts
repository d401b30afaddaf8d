import { SpinneyError } from '../../base/errors.ts';
import { hasFinished, type Progress } from '../../protocol/sessions/children.ts';
import { hasEnded, type SessionState } from '../../protocol/sessions/model.ts';
import type { SessionRecord } from '../../sessions/records.ts';
import { until } from '../process/waiting.ts';
import type { Handler } from '../rpc/handler.ts';
import type { Sessions } from './sessions.ts';

/** A session that was stopped will never exit, so waiting for its exit ends too. A program runs, whatever it is doing. */
function hasReached(state: SessionState, wanted: SessionState, hasProgram: boolean): boolean {
  return state === wanted || (wanted === 'running' && hasProgram) || (wanted === 'exited' && hasEnded(state));
}

export const wait: Handler<'wait'> = async (
  { sessions },
  { signal, notify },
  { sessions: names, state, timeoutSeconds },
) => {
  const records = names.map((name) => sessions.requireRecord(name));
  const stateOf = (record: SessionRecord): SessionState => sessions.find(record.id)?.state ?? record.state;
  const warned = new Set<string>();
  const waiting = (): SessionRecord[] =>
    records.filter((record) => !hasReached(stateOf(record), state, !!sessions.find(record.id)?.pid));
  const isOver = (): boolean => {
    const left = waiting();
    const ended = left.find((record) => !sessions.find(record.id) || (state !== 'running' && hasEnded(record.state)));
    if (ended) {
      const message = `${ended.name} has ${ended.state}, so it will not become ${state}.`;
      throw new SpinneyError('ended', message, `Read its last output: spinney capture ${ended.name}`);
    }
    for (const { id, name } of left.filter((record) => stateOf(record) === 'needs-input' && !warned.has(record.id))) {
      warned.add(id);
      notify({ level: 'warning', text: `${name} is waiting for an answer. See why: spinney capture ${name}` });
    }
    return left.length === 0;
  };
  if (!(await until(sessions, 'change', isOver, { signal, timeoutMs: timeoutSeconds && timeoutSeconds * 1000 }))) {
    const late = waiting().map(({ name }) => name);
    const message = `After ${timeoutSeconds} s, still not ${state}: ${late.join(', ')}.`;
    throw new SpinneyError('timeout', message, 'Wait again, or see what it is doing with "spinney capture".');
  }
  return {
    sessions: records.map((record) => ({ name: record.name, state: stateOf(record), exitCode: record.exitCode })),
  };
};

function progressOf(sessions: Sessions, record: SessionRecord): Progress {
  const session = sessions.find(record.id);
  const { name, exitCode, state } = session?.record ?? record;
  const detail = session?.watch?.reading?.detail ?? null;
  return { name, state: session?.state ?? state, exitCode, detail, removed: !session };
}

export const waitForTurn: Handler<'waitForTurn'> = async ({ sessions }, { signal }, params) => {
  const records = params.sessions.map((name) => sessions.requireRecord(name));
  const progress = (): Progress[] => records.map((record) => progressOf(sessions, record));
  const isOver = (): boolean =>
    progress().filter(({ state }) => hasFinished(state)).length >= (params.any ? 1 : records.length);
  await until(sessions, 'change', isOver, { signal, timeoutMs: params.timeoutSeconds * 1000 });
  return { sessions: progress() };
};
