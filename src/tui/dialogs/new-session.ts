import { reportOf } from '../../base/errors.ts';
import type { Input } from '../input/decoder.ts';
import { nameIn } from '../input/key-names.ts';
import { sizeOfNextPane } from '../layout/screen.ts';
import { focusedSession } from '../state.ts';
import type { Ui } from '../ui.ts';
import { spaceIn } from '../views/dialog-frame.tsx';
import { promptBox } from '../views/new-session.tsx';
import { EMPTY_FIELD, textIn } from './field.ts';
import { agentOf, blankForm, edited, type NewSessionForm } from './new-session-form.ts';
import { askForTrust } from './trust.ts';

/** That of the form that was left unfinished, or else of the focused session. With no repository here, a host. */
function likelyHost({ state }: Ui): string | null {
  const lead = state.draft ?? focusedSession(state);
  const host = lead || state.project.hasGit !== false ? lead?.host : state.hosts?.[0]?.name;
  return state.hosts?.find(({ name }) => name === host)?.name ?? null;
}

export async function newSessionFrom(ui: Ui): Promise<void> {
  const host = likelyHost(ui);
  const picker = {
    title: `Start from which branch, tag or commit${host ? ` on ${host}` : ''}?`,
    takesAnyText: true,
    onPick: (from: string) => newSession(ui, from, host),
  };
  ui.update({ dialog: { kind: 'pick', ...picker, choices: [], query: EMPTY_FIELD, index: 0 } });
  const { refs } = await ui.client.call('startPoints', {}, { host });
  const choices = refs.map(({ name, subject }) => ({ label: name, detail: subject, value: name }));
  const { dialog } = ui.state;
  if (dialog?.kind === 'pick' && dialog.onPick === picker.onPick) ui.update({ dialog: { ...dialog, choices } });
}

export function newSession(ui: Ui, from?: string, host = likelyHost(ui)): Promise<void> {
  const hosts = ui.state.hosts?.map(({ name }) => name) ?? [];
  const form = ui.state.draft ?? { ...blankForm(), prompt: { before: ui.state.unsent.first, after: '' } };
  ui.update({ dialog: { ...form, active: 'prompt', agents: undefined, from, hosts, host }, draft: null });
  return askForAgents(ui, host);
}

async function askForAgents(ui: Ui, host: string | null): Promise<void> {
  const found = await ui.client.call('agents', {}, { host }).catch((error: unknown) => ({ error: reportOf(error) }));
  const { dialog } = ui.state;
  if (dialog?.kind === 'new' && dialog.host === host) ui.update({ dialog: { ...dialog, ...found } });
}

export function formInput(ui: Ui, form: NewSessionForm, input: Input): void {
  const key = nameIn(input);
  if (key === 'Enter') {
    ui.attempt(() => submit(ui, form));
  } else if (key === 'Esc' || key === 'Ctrl+c') {
    close(ui, form);
  } else {
    const next = edited(form, input, promptBox(form, spaceIn(ui.state.size)));
    ui.update({ dialog: next });
    ui.keepUnsent({ first: textIn(next.prompt) });
    if (next.host !== form.host) ui.attempt(() => askForAgents(ui, next.host));
  }
}

function close(ui: Ui, form: NewSessionForm): void {
  const hasPrompt = !form.isStarting && textIn(form.prompt).trim() !== '';
  ui.update({ dialog: null, draft: hasPrompt ? { ...form, error: undefined } : null });
  if (hasPrompt) ui.say(`${ui.keyHint('new')} brings the prompt back.`);
}

async function submit(ui: Ui, form: NewSessionForm): Promise<void> {
  const params = {
    name: textIn(form.name).trim() || undefined,
    prompt: textIn(form.prompt).trim() || undefined,
    agent: agentOf(form),
    plain: (form.isPlain && form.from === undefined) || undefined,
    from: form.from,
    subfolder: ui.subfolder,
    size: sizeOfNextPane(ui.state),
  };
  const creating = ui.client.call('new', params, { host: form.host });
  ui.update({ dialog: { ...form, isStarting: true, error: undefined }, draft: null });
  ui.keepUnsent({ first: '' });
  try {
    await ui.openPane('Starting…', creating);
  } catch (thrown) {
    // The form is kept either way, so that the prompt is not lost.
    if (!ui.state.unsent.first) ui.keepUnsent({ first: textIn(form.prompt) });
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
