import { type ReactElement, useState } from 'react';
import { describePush } from '../../protocol/describe-results.ts';
import { fullName } from '../../protocol/hosts/names.ts';
import type { SessionInfo } from '../../protocol/sessions/model.ts';
import type { Ui } from '../app/ui.ts';
import { Confirm } from './confirm.tsx';

export function push(ui: Ui, session: SessionInfo): void {
  if (session.isolated) ui.open('confirm', <PushDialog ui={ui} session={session} />, { session: session.id });
  else ui.say(`${fullName(session)} runs in the main checkout, so it has no branch of its own to push.`);
}

function PushDialog({ ui, session }: { ui: Ui; session: SessionInfo }): ReactElement {
  const { id, host, branch, dirty, state } = session;
  const name = fullName(session);
  const [pr, setPr] = useState(false);
  const [withBase, setWithBase] = useState(false);
  // Only what the user was shown is committed.
  const [commit, setCommit] = useState(dirty === true);
  const onYes = async (): Promise<void> => {
    const pushing = ui.client.call('push', { session: id, pr, withBase, commit });
    ui.say(describePush(await ui.duringSlow(`Pushing ${name}…`, pushing)));
  };
  return (
    <Confirm
      title={`Push ${branch ?? name}${host ? ` from ${host}` : ''}?`}
      options={[
        { key: 'p', label: 'pull request', value: pr, onKey: () => setPr(!pr) },
        dirty === true && { key: 'c', label: 'commit first', value: commit, onKey: () => setCommit(!commit) },
        { key: 'b', label: 'unpushed base', value: withBase, onKey: () => setWithBase(!withBase) },
      ]}
      warning={state === 'working' ? 'It is still working, so its work may be half done.' : undefined}
      text="Only that branch changes on the remote."
      verb="push"
      onYes={onYes}
    />
  );
}
