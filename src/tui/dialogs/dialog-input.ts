import { ACTIONS } from '../actions.ts';
import type { Input } from '../input/decoder.ts';
import { nameOf } from '../input/key-names.ts';
import type { Ui } from '../ui.ts';
import { helpRows } from '../views/help.tsx';
import type { Dialog } from './dialog.ts';
import { formInput } from './new-session.ts';

const SCROLL: Record<string, number> = { Down: 1, j: 1, Up: -1, k: -1, PageDown: 10, ' ': 10, PageUp: -10 };

/** `replay` takes keys that the dialog held back and that now belong elsewhere. */
export function dialogInput(ui: Ui, dialog: Dialog, input: Input, replay: (held: Input[]) => void): void {
  if (dialog.kind === 'new') {
    formInput(ui, dialog, input, replay);
    return;
  }
  // A paste never answers a question.
  if ('paste' in input) return;
  const key = nameOf(input.key);
  const close = (): void => ui.update({ dialog: null });
  if (key === 'Esc' || key === 'Ctrl+c') {
    close();
  } else if (ui.state.prefixKeys.includes(key)) {
    close();
    replay([input]);
  } else if (dialog.kind === 'confirm') {
    if (/^[yn]$/i.test(key)) close();
    if (/^y$/i.test(key)) ui.attempt(dialog.onYes);
  } else if (dialog.kind === 'help' && SCROLL[key]) {
    const most = ACTIONS.length - helpRows(ui.state.size.rows, ACTIONS.length);
    ui.update({ dialog: { ...dialog, scroll: Math.max(0, Math.min(most, dialog.scroll + SCROLL[key])) } });
  } else if (key === 'Enter' || dialog.kind === 'help') {
    close();
  }
}
