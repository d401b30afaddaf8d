import { fullName } from '../../../protocol/host-names.ts';
import type { QueueItem } from '../../../protocol/methods/landing.ts';
import { setAside } from '../../pages/queue-status.ts';
import type { Ui } from '../ui.ts';

export async function askToFix(ui: Ui, item: QueueItem): Promise<void> {
  const name = fullName(item);
  const { asked } = await ui.during(`Asking the agent of ${name}…`, ui.client.call('askToFix', { item: item.id }));
  ui.say(
    asked ? `Asked the agent of ${name}. Merge again when it is done.` : `${name} no longer conflicts. Merge again.`,
  );
}

/** The focused session's, else the latest. */
export async function askAboutLastFailure(ui: Ui): Promise<void> {
  const failures = setAside(ui.state);
  const item = failures.find(({ session }) => session === ui.state.focus) ?? failures.at(-1);
  if (item) await askToFix(ui, item);
  else ui.say(`No failed merge is waiting for its agent. ${ui.keyHint('queue')} shows the queue.`);
}
