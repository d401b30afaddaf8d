import { describeMerge, isFixable, summariseQueue } from '../../../protocol/describe/results.ts';
import { fullName } from '../../../protocol/host-names.ts';
import type { MergeOptions, QueueItem } from '../../../protocol/methods/landing.ts';
import type { SessionInfo } from '../../../protocol/sessions.ts';
import { askForTrust } from '../../dialogs/trust.tsx';
import { isQueueOpen } from '../../pages/queue.tsx';
import { forDialog, hasOutput, hintFor, thisRun } from '../../pages/queue-status.ts';
import type { Hint } from '../../widgets/keys.tsx';
import type { Ui } from '../ui.ts';
import { followReadyMerges } from './when-ready.ts';

export function followQueue(ui: Ui): void {
  followReadyMerges(ui);
  ui.client.on('queue', (queue) => {
    const hasEnded = ui.state.queue?.isRunning && !queue.isRunning;
    ui.update({ queue });
    if (hasEnded && thisRun(queue).length > 1 && !isQueueOpen(ui))
      ui.say(`${summariseQueue(queue.items)} ${ui.keyHint('queue')} shows the queue.`);
  });
  ui.attempt(async () => {
    const queue = await ui.client.call('queue', { follow: true });
    // An event that came with the answer is newer than it.
    ui.update({ queue: ui.state.queue ?? queue });
  });
}

/** Puts sessions in the merge queue. How a single one ends is told here, and how several do by `followQueue`. */
export async function submit(
  ui: Ui,
  sessions: SessionInfo[],
  options: MergeOptions,
  openQueue: (ui: Ui) => void,
): Promise<void> {
  const [only] = sessions.length === 1 ? sessions : [];
  const merging = ui.client.call('mergeAll', { sessions: sessions.map(({ id }) => id), ...options });
  if (!only) openQueue(ui);
  const { items } = await (only && !isQueueOpen(ui) ? ui.duringSlow(`Merging ${fullName(only)}…`, merging) : merging);
  for (const { session, result } of items) if (session && result) ui.commitMessages.delete(session);

  const unapproved = items.filter(({ error }) => error?.code === 'untrusted');
  const refusal = unapproved[0]?.error;
  const [item] = items;
  if (refusal && (!ui.state.dialog || isQueueOpen(ui) || ui.state.isInInbox)) {
    const refused = sessions.filter(({ id }) => unapproved.some(({ session }) => session === id));
    askForTrust(ui, refusal, () => submit(ui, refused, options, openQueue));
  } else if (only && item && !isQueueOpen(ui)) {
    report(ui, item);
  }
}

function report(ui: Ui, item: QueueItem): void {
  const { state, result, error } = item;
  if (result) ui.say(describeMerge(result));
  if (!error) return;
  const offers: Hint[] = [
    [ui.keyHint('fix'), 'ask its agent'],
    [ui.keyHint('queue'), hasOutput(error) ? 'all output' : 'queue'],
  ];
  // The inbox lists the failure.
  if (state === 'cancelled' || ui.state.isInInbox) ui.say(error.message);
  else ui.showError(forDialog(error, hintFor(item, ui.keyHint('fix'))), isFixable(item) ? offers : []);
}
