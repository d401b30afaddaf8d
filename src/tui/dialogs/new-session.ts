import { reportOf } from '../../base/errors.ts';
import type { Size } from '../../protocol/api.ts';
import type { Input } from '../input/decoder.ts';
import { nameOf } from '../input/key-names.ts';
import { insideOf, layOut } from '../layout.ts';
import type { UiState } from '../state.ts';
import type { Ui } from '../ui.ts';
import type { NewSessionForm } from './dialog.ts';
import { EMPTY_FIELD, edit, textIn } from './field.ts';

const FIELDS = ['prompt', 'agent', 'name'] as const;
const STEP_BETWEEN_FIELDS: Record<string, number> = { Tab: 1, Down: 1, 'Shift+Tab': -1, Up: -1 };
const STEP_BETWEEN_AGENTS: Record<string, number> = { Right: 1, ' ': 1, Left: -1 };

export function blankForm(): NewSessionForm {
  return { kind: 'new', active: 'prompt', prompt: EMPTY_FIELD, name: EMPTY_FIELD, agents: [], agentIndex: 0 };
}

/** So that a program draws its first screen at the size that it will keep. */
export function sizeOfNextPane({ size, zoomed, withSidebar, sessions }: UiState): Size | undefined {
  const last = layOut({ size, zoomed, withSidebar, count: sessions.length + 1, focusIndex: sessions.length }).tiles.at(
    -1,
  );
  const inside = last && insideOf(last.rect);
  return inside && inside.columns >= 2 && inside.rows >= 1 ? { columns: inside.columns, rows: inside.rows } : undefined;
}

function edited(form: NewSessionForm, input: Input): NewSessionForm {
  const key = 'key' in input ? nameOf(input.key) : '';
  const { active, agents, agentIndex } = form;
  const step = STEP_BETWEEN_FIELDS[key];
  if (step) return { ...form, active: FIELDS.at((FIELDS.indexOf(active) + step) % FIELDS.length) ?? active };
  if (active !== 'agent') return { ...form, [active]: edit(form[active], input) };
  const byInitial = key.length === 1 ? agents.findIndex((agent) => agent.startsWith(key)) : -1;
  const stepped = (agentIndex + (STEP_BETWEEN_AGENTS[key] ?? 0) + agents.length) % Math.max(1, agents.length);
  return { ...form, agentIndex: byInitial === -1 ? Math.max(0, stepped) : byInitial };
}

export function formInput(ui: Ui, form: NewSessionForm, input: Input, replay: (held: Input[]) => void): void {
  const key = 'key' in input ? nameOf(input.key) : '';
  if (key === 'Esc' || key === 'Ctrl+c') ui.update({ dialog: null });
  else if (form.held) form.held.push(input);
  else if (key === 'Enter') void submit(ui, form, replay);
  else ui.update({ dialog: edited(form, input) });
}

async function submit(ui: Ui, form: NewSessionForm, replay: (held: Input[]) => void): Promise<void> {
  const held: Input[] = [];
  const isStillOpen = (): boolean => ui.state.dialog?.kind === 'new' && ui.state.dialog.held === held;
  ui.update({ dialog: { ...form, held, error: undefined } });
  try {
    const session = await ui.client.call('new', {
      name: textIn(form.name).trim() || undefined,
      prompt: textIn(form.prompt).trim() || undefined,
      agent: form.agents[form.agentIndex],
      subfolder: ui.subfolder,
      size: sizeOfNextPane(ui.state),
    });
    // After Esc the user has moved on, and the session just appears.
    if (!isStillOpen()) return;
    ui.update({ dialog: null, inSidebar: false });
    ui.focus(session.id);
    // Were it over already, these keys would reach some other pane.
    if (ui.state.focus === session.id) replay(held);
  } catch (thrown) {
    const error = reportOf(thrown);
    const { dialog } = ui.state;
    if (!isStillOpen() || dialog?.kind !== 'new') return ui.showError(error);
    // The form stays, so that the prompt is not lost.
    const isAboutName = error.code === 'bad-name' || error.code === 'name-taken';
    ui.update({ dialog: { ...dialog, held: undefined, error, active: isAboutName ? 'name' : form.active } });
  }
}
