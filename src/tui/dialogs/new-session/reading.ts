// An issue's text is someone else's, so all of it is shown before Enter sends it.

import type { Size } from '../../../protocol/api.ts';
import { EDITOR_KEYS, type Field } from '../../widgets/editor/field.ts';
import { viewField } from '../../widgets/editor/view.ts';
import type { NewSessionForm } from './form.ts';

function showsEnd(prompt: Field, { columns, rows }: Size): boolean {
  return !viewField(prompt, columns, rows).hasMoreBelow;
}

/** Once all has been shown, the cursor waits after it, where the user would add their own words. */
function restingAfter(prompt: Field, box: Size): Field {
  return showsEnd(prompt, box) ? EDITOR_KEYS.textEnd.command(prompt, box) : prompt;
}

/** Counts the prompt as read if its end is on the screen, in `box`. */
export function markReadIfShown(form: NewSessionForm, box: Size): NewSessionForm {
  const { prompt, isUnread } = form;
  if (!isUnread || !showsEnd(prompt, box)) return form;
  const isUntouched = prompt.before === '' && !prompt.undos;
  return { ...form, isUnread: false, prompt: isUntouched ? restingAfter(prompt, box) : prompt };
}

/** Shows the next screenful, with no line skipped. */
export function readOn(form: NewSessionForm, box: Size): NewSessionForm {
  const { cursor } = viewField(form.prompt, box.columns, box.rows);
  const prompt = EDITOR_KEYS.pageDown.command(form.prompt, { ...box, rows: 2 * box.rows - 1 - cursor.y });
  return { ...form, active: 'prompt', prompt: restingAfter(prompt, box) };
}
