import { type ReactElement, useState } from 'react';
import { abridged, plural } from '../../base/text.ts';
import type { Size } from '../../protocol/api.ts';
import { withFullNames } from '../../protocol/describe/results.ts';
import { fullName } from '../../protocol/host-names.ts';
import { describeStep, type Forecast } from '../../protocol/review.ts';
import type { Run } from '../../protocol/screen.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { BOLD, CHOSEN, DIM, glyphsOf, ruled, type Span, styled } from '../../terminal/cells/spans.ts';
import { fit } from '../../terminal/cells/text.ts';
import { onSession } from '../app/actions/action.ts';
import { currentProject } from '../app/state.ts';
import type { Ui } from '../app/ui.ts';
import { discard } from '../dialogs/discard.tsx';
import { merge } from '../dialogs/merge.tsx';
import { cursorIf, itemAfter, Lines, windowOf } from '../widgets/cells.tsx';
import { Notice, PageFrame, usePage } from '../widgets/frames.tsx';
import { bind, type KeyTable, on, PAGE_KEYS, scrollKeys } from '../widgets/keys.tsx';
import { useLoad } from '../widgets/use-load.ts';
import { openReview } from './review/page.tsx';

export const CONFLICTS_KEYS = {
  review: { keys: ['Enter', 'v'], description: 'review the chosen session', hint: 'review' },
  merge: { keys: ['m'], description: 'merge it', hint: 'merge' },
  discard: { keys: ['x'], description: 'discard it', hint: 'discard' },
  reload: { keys: ['r'], description: 'try the merges again', hint: 'reload' },
} satisfies KeyTable;

export function openConflicts(ui: Ui): void {
  ui.open('page', <ConflictsPage ui={ui} project={currentProject(ui.state)} />);
}

/** The suggested landing order, and under each session what it conflicts with. It follows the agents' work. */
function ConflictsPage({ ui, project }: { ui: Ui; project?: string }): ReactElement {
  const { closeKey, rows } = usePage();
  const { sessions } = ui.state;
  const [reloads, setReloads] = useState(0);
  const { value: forecast, error } = useLoad(
    async () => withFullNames(await ui.client.call('conflicts', {}, { project })),
    {
      basis: JSON.stringify([reloads, sessions.filter((each) => each.project === project)]),
    },
  );
  // By name, since the order changes, and the choice must not move under the user's finger.
  const [chosen, choose] = useState('');
  const names = forecast?.order.map(({ name }) => name) ?? [];
  if (names[0] !== undefined && !names.includes(chosen)) choose(names[0]);

  const session = sessions.find((each) => fullName(each) === chosen);
  const act = (action: (ui: Ui, session: SessionInfo) => unknown) => () => session && onSession(ui, session.id, action);
  const moveBy = (places: number): void => choose(itemAfter(names, chosen, places));
  const reload = (): void => setReloads(reloads + 1);
  // Most sessions take several lines.
  const perScreen = Math.floor(rows / 3);
  const keys = [
    on(PAGE_KEYS.move, moveBy, 'choose'),
    ...scrollKeys(perScreen, moveBy),
    ...bind(CONFLICTS_KEYS, { review: act(openReview), merge: act(merge), discard: act(discard), reload }),
    closeKey,
  ];

  const count = forecast?.conflicts.length;
  const title =
    count === undefined ? '' : count === 0 ? 'none foreseen' : `${count} foreseen, counting uncommitted work`;
  return (
    <PageFrame label="Conflicts" title={title} keys={keys}>
      {forecast && !error ? (
        <Lines lines={(size) => linesOf(forecast, chosen, size)} />
      ) : (
        <Notice paragraphs={error ? [error.message, error.hint] : ['Trying the merges…']} />
      )}
    </PageFrame>
  );
}

function linesOf({ conflicts, order, unchecked }: Forecast, chosen: string, { columns, rows }: Size): Run[][] {
  const heading = order.length > 0 ? ' Suggested landing order ' : ' No session has work to land ';
  const lines = [[], ruled([[heading, BOLD]], [], columns)];
  const add = (...spans: Span[]): number => lines.push(glyphsOf(spans));
  const width = Math.max(...order.map(({ name }) => name.length));
  let current = 0;
  order.forEach((step, index) => {
    const { name, blockedBy } = step;
    const isChosen = name === chosen;
    if (isChosen) current = lines.length;
    add(
      cursorIf(isChosen),
      [`${index + 1}`.padStart(2), DIM],
      blockedBy.length > 0 ? [' ✗ ', styled('red')] : [' ✓ ', styled('green')],
      [name, isChosen ? CHOSEN : BOLD],
      [`${' '.repeat(width - name.length)}  ${describeStep(step)}`],
    );
    for (const clash of conflicts) {
      const other = clash.name === name ? clash.with : !clash.isTarget && clash.with === name && clash.name;
      if (!other) continue;
      add(
        [`      with ${other}`, styled('red')],
        [`${clash.isTarget ? ', its target' : ''}: ${plural(clash.files.length, 'file')}`],
      );
      for (const file of abridged(clash.files, Math.ceil(rows / 3)))
        add([`        ${fit(file, columns - 9, 'start')}`]);
    }
  });
  for (const { name, reason } of unchecked)
    add(['    ? ', styled('yellow')], [name, BOLD], [` is not checked: ${reason}`]);
  // A quarter down the screen, so that the chosen session's files show under it.
  return lines.slice(...windowOf(lines.length, current + Math.floor(rows / 4), rows));
}
