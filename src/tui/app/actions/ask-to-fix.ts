import { fullName } from '../../../protocol/host-names.ts';
import type { QueueItem } from '../../../protocol/methods/landing.ts';
import { setAside } from '../../pages/queue-status.ts';
import type { Ui } from '../ui.ts';

export async function askToFix(ui: Ui, item: QueueItem, whenReadyKey?: string): Promise<void> {
  const name = fullName(item);
  const { asked } = await ui.during(`Asking the agent of ${name}…`, ui.client.call('askToFix', { item: item.id }));
  const next = whenReadyKey ? `${whenReadyKey} merges it when it is done.` : 'Merge again when it is done.';
  ui.say(asked ? `Asked the agent of ${name}. ${next}` : `${name} no longer conflicts. Merge again.`);
}

/** The focused session's, else the latest. */
export async function askAboutLastFailure(ui: Ui): Promise<void> {
  const failures = setAside(ui.state);
  const item = failures.find(({ session }) => session === ui.state.focus) ?? failures.at(-1);
  if (!item) return ui.say(`No failed merge is waiting for its agent. ${ui.keyHint('queue')} shows the queue.`);
  // The next key acts on the session that has the focus.
  ui.focus(item.session);
  await askToFix(ui, item, ui.keyHint('whenReady'));
}
