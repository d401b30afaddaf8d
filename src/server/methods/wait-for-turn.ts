import { hasFinished, type Progress } from '../../protocol/family.ts';
import type { SessionRecord } from '../../sessions/records.ts';
import { until } from '../process/waiting.ts';
import type { Handler } from '../request.ts';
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
  await until(workspace.sessions, 'change', isOver, { signal, timeoutMs: params.timeoutSeconds * 1000 });
  return { sessions: progress() };
};
