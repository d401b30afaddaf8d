import { clamp, uniqBy } from 'es-toolkit';
import { fullName } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { currentProject } from '../app/state.ts';
import type { Ui } from '../app/ui.ts';
import { hasRoomForSidebar } from '../layout/screen.ts';
import { backlogOf, placeOf } from './rows.ts';

/** To the first task of the focus's project, or else of any. */
export function goToBacklog(ui: Ui): void {
  const tasks = ui.state.sessions.filter(({ queued }) => queued);
  const first = tasks.find(({ project }) => project === currentProject(ui.state)) ?? tasks[0];
  ui.focus(first?.id);
  if (!first) ui.say(`No task is queued. ${ui.keyHint('newQueued')} queues one.`);
  // There, keys cannot reach an agent if the task starts under them.
  else if (ui.state.withSidebar && hasRoomForSidebar(ui.state.size)) ui.update({ inSidebar: true, message: null });
}

export async function startNow(ui: Ui, task: SessionInfo): Promise<void> {
  const name = fullName(task);
  await ui.during(`Starting ${name}…`, ui.client.call('startQueued', { session: task.id }));
  ui.say(`Started ${name}.`);
}

/** It asks nothing, since nothing is lost. */
export async function drop(ui: Ui, task: SessionInfo): Promise<void> {
  await ui.client.call('discard', { session: task.id, confirmed: false });
  ui.say(`Dropped ${fullName(task)}. ${ui.keyHint('undo')} brings it back.`);
}

/** Where each task is on its way to, so that quick presses add up before the server has answered. */
const bound = new Map<string, number>();

export function moveBy(places: number): (ui: Ui, task: SessionInfo) => Promise<void> {
  return async (ui, task) => {
    const { id } = task;
    const { length } = backlogOf(ui.state.sessions, task);
    const from = bound.get(id) ?? task.queued?.position ?? 1;
    const position = clamp(from + places, 1, length);
    if (position === from) return ui.say(`${task.name} is ${places < 0 ? 'first' : 'last'} already.`);
    bound.set(id, position);
    try {
      const { queued } = await ui.client.call('moveQueued', { session: id, position });
      // The overview that says so may come later than the next key.
      ui.update({
        sessions: ui.state.sessions.map((each) => (each.id === id && each.queued ? { ...each, queued } : each)),
      });
    } finally {
      if (bound.get(id) === position) bound.delete(id);
    }
  };
}

/** Returns how many tasks go on. A swarm that has only merges left has no queued task, so its worktrees count too. */
export async function resumeBacklogs(ui: Ui): Promise<number> {
  const reached = ui.state.sessions.filter(({ queued, isolated, offline }) => (queued || isolated) && !offline);
  let count = 0;
  for (const { project, host } of uniqBy(reached, placeOf))
    count += (await ui.client.call('resumeBacklog', {}, { project, host })).resumed;
  return count;
}
