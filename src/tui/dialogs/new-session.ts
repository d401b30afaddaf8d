import { reportOf } from '../../base/errors.ts';
import type { Size } from '../../protocol/api.ts';
import type { Input } from '../input/decoder.ts';
import { nameOf } from '../input/key-names.ts';
import { insideOf, layOut } from '../layout.ts';
import type { UiState } from '../state.ts';
import type { Ui } from '../ui.ts';
import type { NewSessionForm } from './dialog.ts';
import { EMPTY_FIELD, edit, textIn } from './field.ts';
import { askForTrust } from './trust.ts';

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

export function formInput(ui: Ui, form: NewSessionForm, input: Input): void {
  if ('key' in input && nameOf(input.key) === 'Enter') ui.attempt(() => submit(ui, form));
  else ui.update({ dialog: edited(form, input) });
}

async function submit(ui: Ui, form: NewSessionForm): Promise<void> {
  const creating = ui.client.call('new', {
    name: textIn(form.name).trim() || undefined,
    prompt: textIn(form.prompt).trim() || undefined,
    agent: form.agents[form.agentIndex],
    from: form.from,
    subfolder: ui.subfolder,
    size: sizeOfNextPane(ui.state),
  });
  ui.update({ dialog: { ...form, isStarting: true, error: undefined }, draft: null });
  try {
    await ui.openPane('Starting…', creating);
  } catch (thrown) {
    // The form is kept either way, so that the prompt is not lost.
    const error = reportOf(thrown);
    const { dialog } = ui.state;
    const isStillOpen = dialog?.kind === 'new' && dialog.isStarting;
    if (isStillOpen && error.code === 'untrusted') {
      ui.update({ draft: form });
      return askForTrust(ui, error, () => submit(ui, form));
    }
    if (!isStillOpen) {
      ui.update({ draft: form });
      throw thrown;
    }
    const isAboutName = error.code === 'bad-name' || error.code === 'name-taken';
    ui.update({ dialog: { ...dialog, isStarting: false, error, active: isAboutName ? 'name' : form.active } });
  }
}
