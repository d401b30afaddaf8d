import { reportOf } from '../base/errors.ts';
import type { SessionInfo } from '../protocol/model.ts';
import { describeDiscard, describeMerge } from '../protocol/outcomes.ts';
import { hasWork, listWork } from '../protocol/work.ts';
import type { Confirmation } from './dialogs/dialog.ts';
import { blankForm, sizeOfNextPane } from './dialogs/new-session.ts';
import type { Ui } from './ui.ts';

/** Rows that a confirmation needs for all but its list. */
const CONFIRMATION_OVERHEAD_ROWS = 12;

function confirm(ui: Ui, confirmation: Omit<Confirmation, 'kind'>): Confirmation {
  const dialog: Confirmation = { kind: 'confirm', ...confirmation };
  ui.update({ dialog });
  return dialog;
}

/** The dialog is up at once, and fills in when git has answered. */
async function showWork(ui: Ui, dialog: Confirmation, lines: (maxLines: number) => Promise<string[]>): Promise<void> {
  const found = await lines(ui.state.size.rows - CONFIRMATION_OVERHEAD_ROWS).catch((error: unknown) => [
    reportOf(error).message,
  ]);
  if (ui.state.dialog === dialog) ui.update({ dialog: { ...dialog, lines: found } });
}

export async function newSession(ui: Ui): Promise<void> {
  ui.update({ dialog: blankForm() });
  const found = await ui.client.call('agents', {}).catch((error: unknown) => ({ error: reportOf(error) }));
  const { dialog } = ui.state;
  if (dialog?.kind === 'new') ui.update({ dialog: { ...dialog, ...found } });
}

/** Beside the given session, or without one in the main checkout. */
export async function shell(ui: Ui, beside?: SessionInfo): Promise<void> {
  const place = beside ? { in: beside.id } : { plain: true };
  const params = { ...place, agent: 'shell', subfolder: ui.subfolder, size: sizeOfNextPane(ui.state) };
  ui.focus((await ui.during('Starting a shell…', ui.client.call('new', params))).id);
  ui.update({ inSidebar: false });
}

export async function fork(ui: Ui, { id, name }: SessionInfo): Promise<void> {
  const forked = await ui.during(`Forking ${name}…`, ui.client.call('fork', { session: id }));
  ui.focus(forked.id);
  ui.say(`Forked ${name} into ${forked.name}.`);
}

export async function merge(ui: Ui, { id, name, target, isolated, pid }: SessionInfo): Promise<void> {
  if (!isolated) return ui.say(`${name} runs in the main checkout, so it has nothing to merge.`);
  const dialog = confirm(ui, {
    title: `Merge ${name}${target ? ` into ${target}` : ''}?`,
    lines: ['Looking…'],
    note:
      pid === null
        ? 'Its worktree and branch are then removed.'
        : 'It is still running. Once merged, it is stopped and cleaned up.',
    verb: 'merge',
    onYes: async () =>
      ui.say(describeMerge(await ui.during(`Merging ${name}…`, ui.client.call('merge', { session: id })))),
  });
  await showWork(ui, dialog, async (maxLines) => {
    const { work } = await ui.client.call('inspect', { session: id });
    const landing = work && { ...work, ignored: [] };
    return landing && hasWork(landing) ? listWork(landing, maxLines) : ['It has no changes.'];
  });
}

export async function discard(ui: Ui, { id, name, pid }: SessionInfo): Promise<void> {
  const dialog = confirm(ui, {
    title: `Discard ${name}?`,
    lines: ['Looking…'],
    note: pid === null ? undefined : 'It is still running, and will be stopped.',
    verb: 'discard',
    onYes: async () => {
      const result = await ui.during(
        `Discarding ${name}…`,
        ui.client.call('discard', { session: id, confirmed: true }),
      );
      ui.say(describeDiscard(result, ui.keyHint('u')));
    },
  });
  await showWork(ui, dialog, async (maxLines) => {
    const { work, isLast } = await ui.client.call('inspect', { session: id });
    if (!work || !isLast) return ['Only this pane closes. No files are touched.'];
    if (!hasWork(work)) return ['Nothing would be lost: it has no unmerged work.'];
    return [...listWork(work, maxLines), '', `These go to the trash, and ${ui.keyHint('u')} brings them back.`];
  });
}

export function stop(ui: Ui, { id, name, pid }: SessionInfo): void {
  if (pid === null) {
    ui.say(`${name} is not running.`);
    return;
  }
  confirm(ui, {
    title: `Stop ${name}?`,
    lines: ['Its processes end. Its files and commits stay.'],
    verb: 'stop',
    onYes: async () => void (await ui.during(`Stopping ${name}…`, ui.client.call('stop', { session: id }))),
  });
}

export async function resume(ui: Ui, { id, name, pid }: SessionInfo): Promise<void> {
  if (pid !== null) return ui.say(`${name} is running. ${ui.keyHint('q')} stops it.`);
  await ui.during(`Starting ${name}…`, ui.client.call('resume', { session: id }));
}

export async function undo(ui: Ui): Promise<void> {
  const entry = (await ui.client.call('history', {})).entries.find(({ cause }) => cause === 'discard');
  if (!entry) return ui.say('There is no discard to undo.');
  confirm(ui, {
    title: `Bring back ${entry.name}?`,
    lines: [`Discarded ${new Date(entry.time).toLocaleString()}, with ${entry.summary}.`],
    verb: 'bring it back',
    onYes: async () =>
      ui.focus((await ui.during(`Restoring ${entry.name}…`, ui.client.call('undo', { id: entry.id }))).id),
  });
}
