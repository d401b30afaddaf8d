import type { ReactElement } from 'react';
import { describeSync } from '../../protocol/describe/results.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import type { Ui } from '../app/ui.ts';
import { Confirm, useToggle } from './confirm.tsx';

export function sync(ui: Ui, session: SessionInfo): void {
  if (session.isolated) ui.open('confirm', <SyncDialog ui={ui} session={session} />, { session: session.id });
  else ui.say(`${fullName(session)} runs in the main checkout, so it has nothing to sync.`);
}

function SyncDialog({ ui, session }: { ui: Ui; session: SessionInfo }): ReactElement {
  const { id, target, dirty, state, agent } = session;
  const name = fullName(session);
  const asking = useToggle('a', 'on a conflict', agent !== 'shell');
  const ask = asking.value;
  const onYes = async (): Promise<void> => {
    const result = await ui.duringSlow(`Syncing ${name}…`, ui.client.call('sync', { session: id, ask }));
    const { conflicts: details, asked } = result;
    const hint = `Resolve them and commit. ${ui.keyHint('shellHere')} opens a shell there.`;
    if (details.length === 0 || asked) ui.say(describeSync(result));
    else ui.showError({ code: 'conflict', message: describeSync(result), hint, details });
  };
  return (
    <Confirm
      title={`Merge ${target ?? 'its target'} into ${name}?`}
      options={[{ ...asking, value: ask ? 'ask its agent' : 'leave it to me' }]}
      warning={state === 'working' ? 'It is still working, and its files will change under it.' : undefined}
      text={dirty ? 'Its uncommitted work is committed first.' : `${target ?? 'The target'} does not change.`}
      verb="sync"
      onYes={onYes}
    />
  );
}
