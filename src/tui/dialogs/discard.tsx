import type { ReactElement } from 'react';
import { reportOf } from '../../base/errors.ts';
import { describeDiscard } from '../../protocol/describe-results.ts';
import { fullName } from '../../protocol/host-names.ts';
import { hasEnded, hasWork, type SessionInfo } from '../../protocol/sessions.ts';
import type { Ui } from '../app/ui.ts';
import { useLoad } from '../widgets/use-load.ts';
import { Confirm } from './confirm.tsx';

export function discard(ui: Ui, session: SessionInfo): void {
  ui.open('confirm', <DiscardDialog ui={ui} session={session} />, { session: session.id });
}

/** It is up at once, and fills in when git has said what the session holds. */
function DiscardDialog({ ui, session }: { ui: Ui; session: SessionInfo }): ReactElement {
  const { id, state } = session;
  const name = fullName(session);
  const { value: found, error } = useLoad(() => ui.client.call('inspect', { session: id }));
  const work = found?.isLast ? found.work : undefined;
  const atStake = work && hasWork(work) ? work : undefined;

  const describe = (): string => {
    if (!found) return error?.message ?? 'Looking…';
    if (atStake) return `These go to the trash, and ${ui.keyHint('undo')} brings them back.`;
    return work ? 'Nothing would be lost: it has no unmerged work.' : 'Only this pane closes. No files are touched.';
  };
  const onYes = async (): Promise<void> => {
    const confirmed = !found || atStake !== undefined;
    try {
      const result = await ui.during(`Discarding ${name}…`, ui.client.call('discard', { session: id, confirmed }));
      ui.say(describeDiscard(result, ui.keyHint('undo')));
    } catch (thrown) {
      // The user was told that nothing would be lost, and that is no longer so.
      if (reportOf(thrown).code !== 'has-work' || ui.state.dialog) throw thrown;
      discard(ui, session);
    }
  };
  const warning = hasEnded(state) ? undefined : 'It is still running, and will be stopped.';
  const title = `Discard ${name}?`;
  return <Confirm title={title} work={atStake} warning={warning} text={describe()} verb="discard" onYes={onYes} />;
}
