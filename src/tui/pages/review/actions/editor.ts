import { basename } from 'node:path';
import { EDITOR_MARK } from '../../../../os/processes/process.ts';
import { sessionWith } from '../../../app/state.ts';
import type { Ui } from '../../../app/ui.ts';
import { sizeOfNextPane } from '../../../layout/screen.ts';
import { lineNear } from '../diff/viewport.ts';
import type { Review } from '../review.ts';

/**
 * As for git, the variable is a piece of shell. The file's name is only ever an argument. A launcher may return at once,
 * and the pane's hang-up must not reach the window that it has opened.
 */
const RUN_EDITOR = `export ${EDITOR_MARK}; trap '' HUP; eval "\${VISUAL:-\${EDITOR:-vi}}" '"$@"'`;

function argumentsFor(editor: string, path: string, line: number): string[] {
  // With the dot, no name can pass for an option or a command.
  const file = `./${path}`;
  const names = editor.split(/[\s'"]+/).map((word) => basename(word));
  if (names.some((name) => /^(code(-insiders)?|codium|cursor|windsurf)$/.test(name)))
    return ['--goto', `${file}:${line}`];
  return names.some((name) => /^(subl|zed|hx|helix)$/.test(name)) ? [`${file}:${line}`] : [`+${line}`, file];
}

/** Opens the cursor's line in a pane, in place of the review. `onClose` runs if that pane ends while the user is in it. */
export async function editAtCursor(ui: Ui, { session, row, rows, view }: Review, onClose: () => void): Promise<void> {
  const file = row?.file;
  if (!session) return ui.say('Its session is gone, so there is nothing to edit.');
  if (!file) return ui.say('Put the cursor in a file first.');
  if (file.status === 'deleted') return ui.say(`${file.path} was deleted, so there is nothing to edit.`);
  ui.update({ dialog: null });
  const { VISUAL, EDITOR } = process.env;
  // On a host it is the editor named there, which runs in a terminal and so takes a line as vi does.
  const editor = (!session.host && (VISUAL || EDITOR)) || 'vi';
  const line = lineNear(rows, view.cursor);
  const command = ['/bin/sh', '-c', RUN_EDITOR, 'editor', ...argumentsFor(editor, file.path, line)];
  const opening = ui.client.call('new', { in: session.id, command, size: sizeOfNextPane(ui.state) });
  const { id } = await ui.openPane(`Opening ${file.path}…`, opening);
  // An editor with a window of its own may have returned already.
  let isInIt = true;
  const watch = (): void => {
    const { focus, dialog, afterPrefix } = ui.state;
    if (sessionWith(ui.state, id)) {
      isInIt = focus === id;
      return;
    }
    ui.off('change', watch);
    if (isInIt && !dialog && !afterPrefix) onClose();
  };
  ui.on('change', watch);
  watch();
}
