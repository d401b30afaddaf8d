import { SpinneyError } from '../../base/errors.ts';
import { hasEnded, type SessionState } from '../../protocol/model.ts';
import type { SessionRecord } from '../../sessions/records.ts';
import { until } from '../process/waiting.ts';
import type { Handler } from '../request.ts';

/** A session that was stopped will never exit, so waiting for its exit ends too. A program runs, whatever it is doing. */
function hasReached(state: SessionState, wanted: SessionState, hasProgram: boolean): boolean {
  return state === wanted || (wanted === 'running' && hasProgram) || (wanted === 'exited' && hasEnded(state));
}

export const wait: Handler<'wait'> = async (
  { workspace, signal, notify },
  { sessions: names, state, timeoutSeconds },
) => {
  const { sessions } = workspace;
  const records = names.map((name) => workspace.sessions.requireRecord(name));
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
