import { reportOf } from '../../../base/errors.ts';
import { describeReadyMerge, describeWithdrawal, isPending } from '../../../protocol/describe/ready.ts';
import { describeMerge } from '../../../protocol/describe/results.ts';
import { fullName } from '../../../protocol/host-names.ts';
import { hasFinished, type SessionInfo } from '../../../protocol/sessions.ts';
import { confirm } from '../../dialogs/confirm.tsx';
import { askForTrust } from '../../dialogs/trust.tsx';
import { sessionWith } from '../state.ts';
import type { Ui } from '../ui.ts';

/** With the options of its last merge, if that failed. */
async function order(ui: Ui, session: SessionInfo): Promise<void> {
  const { id } = session;
  const { options } = ui.state.queue?.items.findLast((item) => item.session === id && item.error) ?? {};
  const written = ui.commitMessages.get(id)?.trim();
  const chosen = written ? { ...options, message: undefined, messages: { [id]: written } } : options;
  try {
    const merge = await ui.client.call('mergeWhenReady', { ...chosen, session: id });
    ui.say(`${describeReadyMerge(merge)} ${ui.keyHint('whenReady')} calls that off.`);
  } catch (error) {
    const refusal = reportOf(error);
    if (refusal.code !== 'untrusted') throw error;
    askForTrust(ui, refusal, () => order(ui, session));
  }
}

async function withdraw(ui: Ui, { id }: SessionInfo): Promise<void> {
  const { whenReady } = await ui.client.call('withdrawMerge', { session: id });
  for (const merge of whenReady) ui.say(describeWithdrawal(merge));
}

/** A pane that lands by itself must not go without a word. */
export function followReadyMerges(ui: Ui): void {
  const awaited = new Set<string>();
  ui.client.on('queue', ({ items }) => {
    for (const { id, session, result, error } of items) {
      if (result || error) {
        if (awaited.delete(id) && result) ui.say(describeMerge(result));
      } else if (isPending(sessionWith(ui.state, session)?.whenReady ?? null)) awaited.add(id);
    }
  });
}

/** One that would land at once needs a yes, as any merge does, unless the user has already tried to merge it. */
export async function toggleWhenReady(ui: Ui, session: SessionInfo): Promise<void> {
  if (isPending(session.whenReady)) return withdraw(ui, session);
  const { id, state, isolated, target } = session;
  const wasTried = ui.state.queue?.items.some((item) => item.session === id && item.state === 'failed');
  if (!isolated || wasTried || state === 'needs-input' || !hasFinished(state)) return order(ui, session);
  const title = `Merge ${fullName(session)}${target ? ` into ${target}` : ''} when it is ready?`;
  const text = 'It is at rest. If it has finished, it is merged now, and its worktree and branch are then removed.';
  confirm(ui, { title, text, verb: 'merge', onYes: () => order(ui, session) }, id);
}
