import { fullName } from '../../../protocol/hosts/names.ts';
import { hasEnded, type SessionInfo } from '../../../protocol/sessions/model.ts';
import { Confirm } from '../../dialogs/confirm.tsx';
import { sizeOfNextPane } from '../../layout/screen.ts';
import type { Ui } from '../ui.ts';

/** Beside the given session, or without one in the main checkout. */
export async function shell(ui: Ui, beside?: SessionInfo): Promise<void> {
  const place = beside ? { in: beside.id } : { plain: true };
  const params = { ...place, agent: 'shell', subfolder: ui.subfolder, size: sizeOfNextPane(ui.state) };
  await ui.openPane('Starting a shell…', ui.client.call('new', params));
}

export async function fork(ui: Ui, { id, name }: SessionInfo): Promise<void> {
  const forked = await ui.openPane(`Forking ${name}…`, ui.client.call('fork', { session: id }));
  ui.say(`Forked ${name} into ${forked.name}.`);
}

export function stop(ui: Ui, session: SessionInfo): void {
  const { id, state } = session;
  const name = fullName(session);
  if (hasEnded(state)) {
    ui.say(`${name} is not running.`);
    return;
  }
  const question = {
    title: `Stop ${name}?`,
    text: 'Its processes end. Its files and commits stay.',
    onYes: () => ui.during(`Stopping ${name}…`, ui.client.call('stop', { session: id })),
  };
  ui.open('confirm', <Confirm {...question} verb="stop" />, { session: id });
}

export async function resume(ui: Ui, { id, name, state }: SessionInfo): Promise<void> {
  if (!hasEnded(state)) return ui.say(`${name} is running. ${ui.keyHint('stop')} stops it.`);
  await ui.openPane(`Starting ${name}…`, ui.client.call('resume', { session: id }));
}

/** Each operation then says for itself that it was cancelled. */
export async function cancel(ui: Ui): Promise<void> {
  const { cancelled } = await ui.client.call('cancel', {});
  if (cancelled === 0)
    ui.say(`Nothing that you started here is under way. ${ui.keyHint('queue')} shows the merge queue.`);
}
