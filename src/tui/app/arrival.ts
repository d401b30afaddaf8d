import { once } from 'node:events';
import { newId } from '../../base/ids.ts';
import { bare, withoutProjectKey } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { nameIn } from '../../terminal/input/key-names.ts';
import type { PaneOverlay } from './state.ts';
import type { Ui } from './ui.ts';

/** Keys reach the pane, where they wait for its program. Ctrl+c would only end that as it starts. */
function cancellable(ui: Ui, session: string, id: string): PaneOverlay {
  return {
    title: 'Starting',
    hints: [['Ctrl+c', 'cancel']],
    input(input) {
      if (nameIn(input) === 'Ctrl+c') ui.attempt(() => ui.client.call('cancel', { only: id }));
      else ui.typeIntoProgram(session, input);
    },
    draw: () => undefined,
    dispose: () => {},
  };
}

/** Has `create` make a session with a given id, and opens its pane as soon as it has one, which is before it has files. */
export async function openNewSession(
  ui: Ui,
  message: string,
  create: (id: string) => Promise<SessionInfo>,
): Promise<SessionInfo> {
  const id = newId();
  const creating = create(id);
  await ui.openPane(message, arrivalOf(ui, id, creating));
  return creating;
}

async function arrivalOf(ui: Ui, id: string, creating: Promise<SessionInfo>): Promise<SessionInfo> {
  const findRow = (): SessionInfo | undefined =>
    ui.state.sessions.find((each) => bare(withoutProjectKey(each.id)) === id && each.state === 'setup');
  const settled = new AbortController();
  const { signal } = settled;
  void creating.catch(() => {}).then(() => settled.abort());
  while (!findRow() && !signal.aborted) await once(ui, 'change', { signal }).catch(() => {});
  const row = findRow();
  if (!row || signal.aborted) return creating;
  const overlay = cancellable(ui, row.id, id);
  ui.setOverlay(row.id, overlay);
  signal.addEventListener('abort', () => ui.state.overlays[row.id] === overlay && ui.setOverlay(row.id, null));
  return row;
}
