import { type ReactElement, useState } from 'react';
import { describeSync } from '../../protocol/describe-results.ts';
import { fullName } from '../../protocol/hosts/names.ts';
import type { SessionInfo } from '../../protocol/sessions/model.ts';
import type { Ui } from '../app/ui.ts';
import { Confirm } from './confirm.tsx';

export function sync(ui: Ui, session: SessionInfo): void {
  if (session.isolated) ui.open('confirm', <SyncDialog ui={ui} session={session} />, { session: session.id });
  else ui.say(`${fullName(session)} runs in the main checkout, so it has nothing to sync.`);
}

function SyncDialog({ ui, session }: { ui: Ui; session: SessionInfo }): ReactElement {
  const { id, target, dirty, state, agent } = session;
  const name = fullName(session);
  const [ask, setAsk] = useState(agent !== 'shell');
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
      options={[
        {
          key: 'a',
          label: 'on a conflict',
          value: ask ? 'ask its agent' : 'leave it to me',
          onKey: () => setAsk(!ask),
        },
      ]}
      warning={state === 'working' ? 'It is still working, and its files will change under it.' : undefined}
      text={dirty ? 'Its uncommitted work is committed first.' : `${target ?? 'The target'} does not change.`}
      verb="sync"
      onYes={onYes}
    />
  );
}
