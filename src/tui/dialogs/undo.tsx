import type { ReactElement } from 'react';
import { reportOf } from '../../base/errors.ts';
import type { Params } from '../../protocol/api.ts';
import { describeUndo, lastUndoableIn } from '../../protocol/describe/results.ts';
import { describeTime } from '../../protocol/describe/time.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { HistoryEntry } from '../../protocol/methods/landing.ts';
import type { Ui } from '../app/ui.ts';
import { Confirm, confirm, useToggle } from './confirm.tsx';
import { type Choice, Picker } from './picker.tsx';

const CAUSES: Record<string, string> = {
  discard: 'discarded',
  merge: 'merged',
  exit: 'exited',
  sweep: 'swept',
  rewind: 'rewound',
  revert: 'reverted',
};
const WHEN: Intl.DateTimeFormatOptions = { month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit' };

function choiceFor(entry: HistoryEntry): Choice {
  const { id, cause, time, summary, merge } = entry;
  // These summaries carry on the sentence, and are what tells one entry from the next.
  if (cause === 'rewind' || cause === 'revert')
    return { label: fullName(entry), detail: `${CAUSES[cause]} ${summary} (${describeTime(time)})`, value: id };
  const when = new Date(time).toLocaleString(undefined, WHEN);
  const what = merge ? `merged into ${merge.target}` : (CAUSES[cause] ?? cause);
  return { label: fullName(entry), detail: `${what} ${when}: ${summary}`, value: id };
}

export async function undo(ui: Ui): Promise<void> {
  const { entries } = await ui.client.call('history', {});
  const isPartial = ui.state.hosts?.some(({ state }) => state !== 'online');
  if (entries.length === 0)
    return ui.say(`There is nothing to undo${isPartial ? ', unless on a host that is offline' : ''}.`);
  // It opens on the last thing that the user did.
  const index = Math.max(0, entries.indexOf(lastUndoableIn(entries) as HistoryEntry));
  const onPick = async (id: string): Promise<void> => {
    const entry = entries.find((each) => each.id === id);
    if (entry?.merge) ui.open('confirm', <UndoMergeDialog ui={ui} entry={entry} />);
    else await restore(ui, { id, merge: 'leave' });
  };
  ui.open('list', <Picker title="Undo what?" choices={entries.map(choiceFor)} start={index} onPick={onPick} />);
}

async function restore(ui: Ui, params: Params<'undo'>): Promise<void> {
  const undoing = ui.client.call('undo', params);
  await ui.openPane('Undoing…', undoing);
  const outcome = describeUndo(await undoing);
  if (outcome) ui.say(outcome);
}

function UndoMergeDialog({ ui, entry }: { ui: Ui; entry: HistoryEntry }): ReactElement {
  const { id, merge } = entry;
  const name = fullName(entry);
  const worktreeOnly = useToggle('w', 'worktree only');
  const offerToRevert = (error: unknown): void => {
    const { code, message } = reportOf(error);
    if (code !== 'target-moved' || ui.state.dialog) throw error;
    confirm(ui, {
      title: `Revert ${name} instead?`,
      warning: message,
      text: 'A new commit takes its work out again. Every later commit stays.',
      verb: 'revert',
      onYes: () => restore(ui, { id, merge: 'revert' }),
    });
  };
  return (
    <Confirm
      title={`Undo the merge of ${name}?`}
      options={[worktreeOnly]}
      text={`${merge?.target} ${worktreeOnly.value ? 'stays as it is' : 'goes back to where it was'}, and the work is in its worktree again.`}
      verb="undo"
      onYes={() => restore(ui, { id, merge: worktreeOnly.value ? 'leave' : 'take-back' }).catch(offerToRevert)}
    />
  );
}
