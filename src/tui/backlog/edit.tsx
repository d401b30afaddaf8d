import { type ReactElement, useState } from 'react';
import { type ErrorReport, reportOf } from '../../base/errors.ts';
import type { Params } from '../../protocol/api.ts';
import { fullName, namedBy } from '../../protocol/host-names.ts';
import type { QueuedDetails } from '../../protocol/methods/backlog.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { joinPrompts } from '../app/saved-state.ts';
import { sessionWith } from '../app/state.ts';
import type { Ui } from '../app/ui.ts';
import { blankForm, FORM_KEYS, type NewSessionForm } from '../dialogs/new-session/form.ts';
import { TaskForm } from '../dialogs/new-session/task-form.tsx';
import { fieldWith, textIn } from '../widgets/editor/field.ts';
import { useDialog } from '../widgets/frames.tsx';
import { on } from '../widgets/keys.tsx';
import { useLoad } from '../widgets/use-load.ts';

export function editTask(ui: Ui, task: SessionInfo): Promise<void> {
  const open = (details: QueuedDetails): void => {
    if (details.command) ui.say(`${task.name} runs a command, so it has no prompt. Drop it, and queue another.`);
    else ui.open('form', <EditDialog ui={ui} task={task} details={details} />);
  };
  return ui.awaitDialog(ui.client.call('queuedTask', { session: task.id }).then(open));
}

function formFor({ state }: Ui, task: SessionInfo, details: QueuedDetails): NewSessionForm {
  const { project, host } = task;
  return {
    ...blankForm(),
    ...{ project, host, editing: task.id, start: 'queue' },
    prompt: fieldWith(details.prompt ?? ''),
    agent: details.agent ?? undefined,
    model: fieldWith(details.model ?? ''),
    isPlanning: details.plan,
    origin: details.from ? { kind: 'commit', value: details.from } : undefined,
    after: namedBy(task, details.after, state.sessions)?.id ?? details.after ?? undefined,
    others: state.sessions,
  };
}

/** Only what the user has changed, so that an edit made elsewhere meanwhile stands. */
function changesIn(form: NewSessionForm, before: NewSessionForm): Omit<Params<'editQueued'>, 'session'> {
  const [prompt, model] = [textIn(form.prompt), textIn(form.model)];
  return {
    ...(prompt !== textIn(before.prompt) && { prompt: prompt.trim() }),
    ...(form.agent !== before.agent && { agent: form.agent }),
    ...(model !== textIn(before.model) && { model: model.trim() || null }),
    ...(form.isPlanning !== before.isPlanning && { plan: form.isPlanning }),
    ...(form.after !== before.after && { after: form.after ?? null }),
  };
}

function EditDialog({ ui, task, details }: { ui: Ui; task: SessionInfo; details: QueuedDetails }): ReactElement {
  const { close, isOpen } = useDialog();
  const { id, project, host } = task;
  const [before] = useState(() => formFor(ui, task, details));
  const [entered, setEntered] = useState({ ...before, prompt: ui.editedPrompts.get(id) ?? before.prompt });
  const [error, setError] = useState<ErrorReport>();
  const { value: found } = useLoad(() => ui.client.call('agents', {}, { project, host }));
  // Its own agent stays a choice, even if that is missing just now.
  const form = { ...entered, agents: found && [...new Set([...found.agents, before.agent ?? task.agent])] };
  const changes = changesIn(form, before);
  const isGone = !sessionWith(ui.state, id)?.queued;

  const change = (next: NewSessionForm): void => {
    setEntered(next);
    ui.editedPrompts.set(id, next.prompt);
  };
  const leave = (): void => {
    close();
    if (isGone || changes.prompt === undefined) ui.editedPrompts.delete(id);
    if (changes.prompt === undefined) return;
    if (isGone) ui.keepUnsent({ refused: joinPrompts(ui.state.unsent.refused, changes.prompt) });
    ui.say(
      isGone
        ? `${task.name} left the backlog before your edit. ${ui.keyHint('send')} has your text, ready to send.`
        : `Not saved. ${ui.keyHint('editor')} brings your text back.`,
    );
  };
  const save = async (): Promise<void> => {
    if (isGone) return leave();
    try {
      await ui.client.call('editQueued', { session: id, ...changes });
      ui.editedPrompts.delete(id);
      close();
    } catch (thrown) {
      if (!isOpen()) throw thrown;
      setError(reportOf(thrown));
    }
  };
  return (
    <TaskForm
      title={`Edit ${fullName(task)}${isGone ? ' (no longer queued)' : ''}`}
      form={form}
      error={error}
      done={on(FORM_KEYS.start, save, 'save')}
      leave={on(FORM_KEYS.close, leave)}
      onChange={change}
    />
  );
}
