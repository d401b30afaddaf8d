import { focusedSession } from '../app/state.ts';
import type { Ui } from '../app/ui.ts';

/** A row has only the start of its prompt. This keeps the whole of it at hand for the task that has the focus. */
export function followTaskDetails(ui: Ui): void {
  let asked: unknown;
  let isAsking = false;
  const follow = async (): Promise<void> => {
    // Each overview brings new rows, and any may follow an edit.
    const task = focusedSession(ui.state);
    if (isAsking || task === asked || !task?.queued || task.offline) return;
    asked = task;
    isAsking = true;
    // It fails if the task has just started or gone, and then no card shows.
    const details = await ui.client.call('queuedTask', { session: task.id }).catch(() => undefined);
    isAsking = false;
    ui.update({ taskDetails: details && { id: task.id, details } });
  };
  ui.on('change', () => void follow());
}
