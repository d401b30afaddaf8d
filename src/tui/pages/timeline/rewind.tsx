import type { ReactElement } from 'react';
import { describeCheckpoint, describeRewind, describeTurns } from '../../../protocol/describe/checkpoints.ts';
import { fullName } from '../../../protocol/host-names.ts';
import type { SessionInfo } from '../../../protocol/sessions.ts';
import type { Ui } from '../../app/ui.ts';
import { Confirm, useToggle } from '../../dialogs/confirm.tsx';
import type { Destination } from './moments.ts';

interface RewindProps {
  ui: Ui;
  session: SessionInfo;
  destination: Destination;
}

export function confirmRewind(ui: Ui, session: SessionInfo, destination: Destination): void {
  ui.open('confirm', <RewindDialog ui={ui} session={session} destination={destination} />, { session: session.id });
}

function RewindDialog({ ui, session, destination }: RewindProps): ReactElement {
  const { point, place, dropped } = destination;
  const name = fullName(session);
  const filesOnly = useToggle('f', 'files only');
  const rewind = async (): Promise<void> => {
    const rewinding = ui.client.call('rewind', { session: session.id, ...point, filesOnly: filesOnly.value });
    await ui.openPane(`Rewinding ${name}…`, rewinding);
    ui.say(`${describeRewind(await rewinding, place)} ${ui.keyHint('undo')} takes that back.`);
  };
  const turns = dropped.map(({ turn }) => turn ?? 0);
  const what = turns.length > 0 ? `This drops ${describeTurns(turns)}.` : 'This drops any changes made since.';
  const isBusy = session.state === 'working' || session.state === 'needs-input';
  return (
    <Confirm
      title={`Rewind ${name} to ${place}?`}
      items={dropped.length > 0 ? dropped.map((each) => `${each.turn}  ${describeCheckpoint(each)}`) : undefined}
      warning={isBusy ? 'Its turn is under way, and will be interrupted.' : undefined}
      text={`${what} Nothing is lost: ${ui.keyHint('undo')} takes it back.`}
      options={[!!session.conversation && filesOnly]}
      verb="rewind"
      onYes={rewind}
    />
  );
}
