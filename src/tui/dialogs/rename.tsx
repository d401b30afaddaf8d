import { fullName } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import type { Ui } from '../app/ui.ts';
import { TextDialog } from './text-dialog.tsx';

export function rename(ui: Ui, session: SessionInfo): void {
  const renameTo = async (text: string, close: () => void): Promise<void> => {
    const name = text.trim();
    if (name !== session.name) await ui.client.call('rename', { session: session.id, name });
    close();
  };
  const title = `Rename ${fullName(session)}`;
  const note = session.isolated ? 'Its folder and its branch keep their names.' : undefined;
  ui.open(
    'form',
    <TextDialog title={title} note={note} text={session.name} verb="rename" isOneLine onDone={renameTo} />,
  );
}
