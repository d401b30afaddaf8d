import { reportOf } from '../base/errors.ts';
import { fullName } from '../protocol/host-names.ts';
import { hasEnded, type Inspection, type SessionInfo } from '../protocol/model.ts';
import { describeDiscard } from '../protocol/outcomes.ts';
import { hasWork } from '../protocol/work.ts';
import type { Confirmation } from './dialogs/dialog.ts';
import { sizeOfNextPane } from './layout/screen.ts';
import type { Ui } from './ui.ts';

type Question = Omit<Confirmation, 'kind'>;

export function confirm(ui: Ui, question: Question): void {
  ui.update({ dialog: { kind: 'confirm', ...question } });
}

/** The dialog is up at once, and fills in when git has said what the session holds. */
async function confirmAbout(
  ui: Ui,
  question: Omit<Question, 'text'> & { session: string },
  fill: (inspection: Inspection) => Partial<Question>,
): Promise<void> {
  confirm(ui, { ...question, text: 'Looking…' });
  const asked = ui.state.dialog;
  const found = await ui.client
    .call('inspect', { session: question.session })
    .then(fill, (error: unknown) => ({ text: reportOf(error).message }));
  if (ui.state.dialog === asked) confirm(ui, { ...question, text: '', ...found });
}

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

export async function discard(ui: Ui, session: SessionInfo): Promise<void> {
  const { id, state } = session;
  const name = fullName(session);
  const onYes = (confirmed: boolean) => async (): Promise<void> => {
    try {
      const result = await ui.during(`Discarding ${name}…`, ui.client.call('discard', { session: id, confirmed }));
      ui.say(describeDiscard(result, ui.keyHint('undo')));
    } catch (error) {
      // The user was told that nothing would be lost, and that is no longer so.
      if (reportOf(error).code !== 'has-work' || ui.state.dialog) throw error;
      await discard(ui, session);
    }
  };
  const warning = hasEnded(state) ? undefined : 'It is still running, and will be stopped.';
  const question = { session: id, title: `Discard ${name}?`, warning, verb: 'discard', onYes: onYes(true) };
  await confirmAbout(ui, question, ({ work, isLast }) => {
    if (!work || !isLast) return { text: 'Only this pane closes. No files are touched.', onYes: onYes(false) };
    if (!hasWork(work)) return { text: 'Nothing would be lost: it has no unmerged work.', onYes: onYes(false) };
    return { work, text: `These go to the trash, and ${ui.keyHint('undo')} brings them back.` };
  });
}

export function stop(ui: Ui, session: SessionInfo): void {
  const { id, state } = session;
  const name = fullName(session);
  if (hasEnded(state)) {
    ui.say(`${name} is not running.`);
    return;
  }
  confirm(ui, {
    session: id,
    title: `Stop ${name}?`,
    text: 'Its processes end. Its files and commits stay.',
    verb: 'stop',
    onYes: async () => void (await ui.during(`Stopping ${name}…`, ui.client.call('stop', { session: id }))),
  });
}

export async function resume(ui: Ui, { id, name, state }: SessionInfo): Promise<void> {
  if (!hasEnded(state)) return ui.say(`${name} is running. ${ui.keyHint('stop')} stops it.`);
  await ui.openPane(`Starting ${name}…`, ui.client.call('resume', { session: id }));
}

export function rename(ui: Ui, session: SessionInfo): void {
  const close = (): void => ui.update({ dialog: null });
  const renameTo = async (name: string): Promise<void> => {
    const error = await ui.client.call('rename', { session: session.id, name }).then(() => undefined, reportOf);
    const { dialog } = ui.state;
    if (dialog?.kind === 'text' && dialog.onCancel === close)
      ui.update({ dialog: error ? { ...dialog, error } : null });
    else if (error) ui.showError(error);
  };
  ui.update({
    dialog: {
      kind: 'text',
      title: `Rename ${fullName(session)}`,
      note: session.isolated ? 'Its folder and its branch keep their names.' : undefined,
      verb: 'rename',
      isOneLine: true,
      field: { before: session.name, after: '' },
      onCancel: close,
      onDone: (text) => (text.trim() === session.name ? close() : ui.attempt(() => renameTo(text.trim()))),
    },
  });
}

/** Each operation then says for itself that it was cancelled. */
export async function cancel(ui: Ui): Promise<void> {
  const { cancelled } = await ui.client.call('cancel', {});
  if (cancelled === 0)
    ui.say(`Nothing that you started here is under way. ${ui.keyHint('queue')} shows the merge queue.`);
}
