import { once } from 'node:events';
import { SpinneyError } from '../../base/errors.ts';
import { hasEnded, type SessionState } from '../../protocol/model.ts';
import type { SessionRecord } from '../../sessions/records.ts';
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
  const givenUp = new AbortController();
  const giveUp = (): void => givenUp.abort();
  const timer = timeoutSeconds === undefined ? undefined : setTimeout(giveUp, timeoutSeconds * 1000);
  signal.addEventListener('abort', giveUp);
  try {
    for (;;) {
      const waiting = records.filter((record) => !hasReached(stateOf(record), state, !!sessions.find(record.id)?.pid));
      if (waiting.length === 0) break;
      const ended = waiting.find(
        (record) => !sessions.find(record.id) || (state !== 'running' && hasEnded(record.state)),
      );
      if (ended) {
        const message = `${ended.name} has ${ended.state}, so it will not become ${state}.`;
        throw new SpinneyError('ended', message, `Read its last output: spinney capture ${ended.name}`);
      }
      if (givenUp.signal.aborted) {
        const message = `After ${timeoutSeconds} s, still not ${state}: ${waiting.map(({ name }) => name).join(', ')}.`;
        throw new SpinneyError('timeout', message, 'Wait again, or see what it is doing with "spinney capture".');
      }
      for (const { id, name } of waiting.filter(
        (record) => stateOf(record) === 'needs-input' && !warned.has(record.id),
      )) {
        warned.add(id);
        notify({ level: 'warning', text: `${name} is waiting for an answer. See why: spinney capture ${name}` });
      }
      await once(sessions, 'change', { signal: givenUp.signal }).catch(() => {});
    }
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', giveUp);
  }
  return {
    sessions: records.map((record) => ({ name: record.name, state: stateOf(record), exitCode: record.exitCode })),
  };
};
