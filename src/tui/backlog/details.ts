import { focusedSession } from '../app/state.ts';
import type { Ui } from '../app/ui.ts';

/** A row has only the start of its prompt. This keeps the whole of it at hand for the task that has the focus. */
export function followTaskDetails(ui: Ui): void {
  let asked: string | undefined;
  let isAsking = false;
  const forget = (): void => {
    asked = undefined;
  };
  const follow = async (): Promise<void> => {
    const task = focusedSession(ui.state);
    if (isAsking || !task?.queued || task.offline) return;
    const version = `${task.id} ${task.queued.edits}`;
    if (version === asked) return;
    asked = version;
    isAsking = true;
    // It fails if the task has just started or gone, or its server has. The next overview tells which.
    const details = await ui.client.call('queuedTask', { session: task.id }).catch(() => undefined);
    isAsking = false;
    if (details) ui.update({ taskDetails: { id: task.id, details } });
    else ui.client.once('sessions', forget);
  };
  ui.on('change', () => void follow());
}
