import { fullName } from '../../../protocol/host-names.ts';
import type { CheckFailure } from '../../../protocol/methods/checks.ts';
import type { QueueItem } from '../../../protocol/methods/landing.ts';
import { setAside } from '../../pages/queue-status.ts';
import { openFailedChecks } from '../../pull-request/failed-checks.tsx';
import { focusedSession } from '../state.ts';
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

async function askAboutCheck(ui: Ui, session: string): Promise<void> {
  const { run } = await ui.client.call('lastCheck', { session });
  const failures = run?.state === 'running' ? [] : (run?.failures ?? []);
  const failure = failures.find(({ blamed, asked }) => blamed?.session === session && !asked);
  if (failure) await askToFixCheck(ui, failure);
  else ui.say(`No failed check is waiting for its agent. ${ui.keyHint('check')} shows the check.`);
}

/** The focused session's failed merge or check, here or on the forge, else the latest failed merge. */
export async function askAboutLastFailure(ui: Ui): Promise<void> {
  const failures = setAside(ui.state);
  const focused = focusedSession(ui.state);
  const own = failures.find(({ session }) => session === focused?.id);
  if (!own && focused?.check?.state === 'failed') return askAboutCheck(ui, focused.id);
  if (!own && focused?.pullRequest?.checks === 'failed') return openFailedChecks(ui, focused);
  const item = own ?? failures.at(-1);
  if (!item) return ui.say(`No failed merge is waiting for its agent. ${ui.keyHint('queue')} shows the queue.`);
  // The next key acts on the session that has the focus.
  ui.focus(item.session);
  await askToFix(ui, item, ui.keyHint('whenReady'));
}
