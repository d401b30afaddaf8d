import { type ReactElement, useState } from 'react';
import { type ErrorReport, reportOf } from '../../base/errors.ts';
import type { Client } from '../../client/client.ts';
import { fullName } from '../../protocol/hosts/names.ts';
import type { SessionInfo } from '../../protocol/sessions/model.ts';
import type { Ui } from '../app/ui.ts';
import { useModal } from '../widgets/modal-context.ts';
import { TextDialog } from './text-dialog.tsx';

export function rename(ui: Ui, session: SessionInfo): void {
  ui.open('form', <RenameDialog client={ui.client} session={session} />);
}

function RenameDialog({ client, session }: { client: Client; session: SessionInfo }): ReactElement {
  const { close, isOpen } = useModal();
  const [error, setError] = useState<ErrorReport>();
  const renameTo = async (name: string): Promise<void> => {
    try {
      if (name !== session.name) await client.call('rename', { session: session.id, name });
      close();
    } catch (thrown) {
      if (!isOpen()) throw thrown;
      setError(reportOf(thrown));
    }
  };
  return (
    <TextDialog
      title={`Rename ${fullName(session)}`}
      note={session.isolated ? 'Its folder and its branch keep their names.' : undefined}
      text={session.name}
      verb="rename"
      error={error}
      isOneLine
      onChange={() => setError(undefined)}
      onDone={(text) => renameTo(text.trim())}
      onCancel={close}
    />
  );
}
