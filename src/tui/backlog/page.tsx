import { type ReactElement, useMemo } from 'react';
import { fullName } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { prose } from '../../terminal/cells/spans.ts';
import type { Ui } from '../app/ui.ts';
import { Lines, useScroll } from '../widgets/cells.tsx';
import { PageFrame, usePage } from '../widgets/frames.tsx';
import { useLoad } from '../widgets/use-load.ts';
import { describeTask } from './card.ts';

export function openTask(ui: Ui, task: SessionInfo): void {
  ui.open('page', <TaskPage ui={ui} task={task} />);
}

/** A queued task's whole prompt, however long. */
function TaskPage({ ui, task }: { ui: Ui; task: SessionInfo }): ReactElement {
  const { closeKey, columns, rows } = usePage();
  const { value, error } = useLoad(() => ui.client.call('queuedTask', { session: task.id }));
  const lines = useMemo(() => prose(describeTask(task, value), columns - 2), [task, value, columns]);
  const { shown, keys } = useScroll(lines, rows);
  return (
    <PageFrame label="Queued" title={fullName(task)} alert={error?.message} keys={[...keys, closeKey]}>
      <Lines marginX={1} lines={shown} />
    </PageFrame>
  );
}
