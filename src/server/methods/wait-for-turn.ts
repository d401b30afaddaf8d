import { hasFinished, type Progress } from '../../protocol/family.ts';
import type { SessionRecord } from '../../sessions/records.ts';
import type { Handler } from '../request.ts';
import { until } from '../until.ts';
import type { Workspace } from '../workspace.ts';

function progressOf({ sessions }: Workspace, record: SessionRecord): Progress {
  const session = sessions.find(record.id);
  const { name, exitCode, state } = session?.record ?? record;
  const detail = session?.watch?.reading?.detail ?? null;
  return { name, state: session?.state ?? state, exitCode, detail, removed: !session };
}

export const waitForTurn: Handler<'waitForTurn'> = async ({ workspace, signal }, params) => {
  const records = params.sessions.map((name) => workspace.sessions.requireRecord(name));
  const progress = (): Progress[] => records.map((record) => progressOf(workspace, record));
  const isOver = (): boolean =>
    progress().filter(({ state }) => hasFinished(state)).length >= (params.any ? 1 : records.length);
  const timeUp = new AbortController();
  const timer = setTimeout(() => timeUp.abort(), params.timeoutSeconds * 1000);
  await until(workspace.sessions, 'change', isOver, AbortSignal.any([signal, timeUp.signal]));
  clearTimeout(timer);
  return { sessions: progress() };
};
