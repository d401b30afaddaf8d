import { reportOf } from '../../base/errors.ts';
import { abridged } from '../../base/text.ts';
import { describeMerge, isCollection } from '../../protocol/describe/results.ts';
import { fullName, namedBy } from '../../protocol/host-names.ts';
import type { Contender, Race } from '../../protocol/methods/tasks.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import type { Ui } from '../app/ui.ts';
import { forDialog } from '../pages/queue-status.ts';
import { confirm } from './confirm.tsx';
import { askForTrust } from './trust.tsx';

const MAX_NAMED = 6;

export function confirmWinner(ui: Ui, { contenders }: Race, chosen: Contender): void {
  const entrants = ui.state.sessions.filter(({ id }) => contenders.some((contender) => contender.id === id));
  const winner = entrants.find(({ id }) => id === chosen.id);
  if (!winner) return;
  const others = entrants.filter((other) => other !== winner);
  const names = abridged(others.map(fullName), MAX_NAMED).join(', ');
  const discarding = others.length > 0 ? ` Once it has, these go to the trash: ${names}.` : '';
  const parent = namedBy(winner, winner.parent, ui.state.sessions);
  const place =
    parent?.isolated && parent.branch === winner.target ? `the files of ${fullName(parent)}` : winner.target;
  const isBusy = chosen.status === 'running';
  const question = {
    title: `Pick ${fullName(winner)} as the winner?`,
    warning: isBusy ? 'It has not finished.' : chosen.check?.state === 'failed' ? 'Its check failed.' : undefined,
    text: `Its work lands in ${place}.${discarding} ${ui.keyHint('undo')} undoes each.`,
    verb: others.length > 0 ? 'merge, and discard the rest' : 'merge',
    onYes: () => mergeWinner(ui, winner, others),
  };
  confirm(ui, question, winner.id);
}

/** Nothing is discarded unless the winner's work has landed. */
async function mergeWinner(ui: Ui, winner: SessionInfo, others: SessionInfo[]): Promise<void> {
  const merging = ui.client.call('mergeAll', { sessions: [winner.id] });
  const { items } = await ui.during(`Merging ${fullName(winner)}…`, merging);
  const { result, error } = items[0] ?? {};
  if (error?.code === 'untrusted' && !ui.state.dialog)
    return askForTrust(ui, error, () => mergeWinner(ui, winner, others));
  if (error) {
    const hint = `The others are kept. ${ui.keyHint('race')} compares them again, and ${ui.keyHint('queue')} shows the queue.`;
    return ui.showError(forDialog(error, hint));
  }
  if (!result) return;
  const hasLanded = result.commit !== null || (isCollection(result) && result.files.length > 0);
  if (!hasLanded) return ui.say(`${describeMerge(result)} The others are kept.`);
  let discarded = 0;
  for (const { id } of others) {
    try {
      await ui.client.call('discard', { session: id, confirmed: true });
      discarded++;
    } catch (thrown) {
      // One that changed nothing may have ended meanwhile.
      if (reportOf(thrown).code !== 'unknown-session') ui.showError(reportOf(thrown));
    }
  }
  const kept = result.kept ? ` Its worktree stays: ${result.kept}.` : '';
  ui.say(`Merged ${fullName(winner)} and discarded ${discarded}.${kept} ${ui.keyHint('undo')} undoes each.`);
}
