import { fullName } from '../../../protocol/host-names.ts';
import type { CheckFailure } from '../../../protocol/methods/checks.ts';
import type { QueueItem } from '../../../protocol/methods/landing.ts';
import { setAside } from '../../pages/queue-status.ts';
import type { Ui } from '../ui.ts';

export async function askToFix(ui: Ui, item: QueueItem, whenReadyKey?: string): Promise<void> {
  const name = fullName(item);
  const { asked } = await ui.during(`Asking the agent of ${name}…`, ui.client.call('askToFix', { item: item.id }));
  const next = whenReadyKey ? `${whenReadyKey} merges it when it is done.` : 'Merge again when it is done.';
  ui.say(asked ? `Asked the agent of ${name}. ${next}` : `${name} no longer conflicts. Merge again.`);
}

export async function askToFixCheck(ui: Ui, failure: CheckFailure): Promise<void> {
  const name = fullName({ ...failure, name: failure.blamed?.name ?? '' });
  await ui.during(`Asking the agent of ${name}…`, ui.client.call('askToFixCheck', { id: failure.id }));
  ui.say(`Asked the agent of ${name}. Check again when it is done.`);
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
