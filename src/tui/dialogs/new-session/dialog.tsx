import { type ReactElement, useState } from 'react';
import { type ErrorReport, reportOf } from '../../../base/errors.ts';
import { plural } from '../../../base/text.ts';
import type { CallOptions } from '../../../client/client.ts';
import type { Params } from '../../../protocol/api.ts';
import { openNewSession } from '../../app/arrival.ts';
import { joinPrompts, type Origin, type Purpose, type Unsent } from '../../app/saved-state.ts';
import { focusedSession, isOutside, type UiState } from '../../app/state.ts';
import type { Ui } from '../../app/ui.ts';
import { queueTasks } from '../../backlog/queue-tasks.ts';
import { sizeOfNextPane } from '../../layout/screen.ts';
import { fieldWith, textIn } from '../../widgets/editor/field.ts';
import { useDialog } from '../../widgets/frames.tsx';
import { on } from '../../widgets/keys.tsx';
import { useLoads } from '../../widgets/use-load.ts';
import { askForTrust } from '../trust.tsx';
import {
  agentOf,
  blankForm,
  FORM_KEYS,
  type FormRow,
  isRooted,
  listOf,
  mayFollow,
  type NewSessionForm,
  type Place,
  type ProjectChoice,
  projectOf,
  type Start,
  startOf,
  withOrigin,
} from './form.ts';
import { pickOrigin, pickStartPoint } from './origin-pickers.tsx';
import { TaskForm } from './task-form.tsx';

function hasPrompt({ prompt }: NewSessionForm): boolean {
  return textIn(prompt).trim() !== '';
}

/** Every form that has not become a session, the one that is being written first. */
function draftsIn({ draft }: UiState): NewSessionForm[] {
  return draft ? [draft, ...(draft.waiting ?? [])] : [];
}

function purposeOf({ project, host, origin, issue, isUnread }: NewSessionForm): Purpose | undefined {
  return origin || issue || isUnread ? { project, host, origin, issue, isUnread } : undefined;
}

/** Only their prompts outlast a detach, as one text, with what the first was written for. */
function keepDrafts(ui: Ui, drafts: NewSessionForm[]): void {
  const [first, ...waiting] = drafts;
  ui.update({ draft: first ? { ...first, waiting } : null });
  const lead = drafts.find(({ isUnread }) => isUnread) ?? drafts.find(hasPrompt);
  ui.keepUnsent({
    first: joinPrompts(...drafts.map(({ prompt }) => textIn(prompt))),
    purpose: lead && purposeOf(lead),
  });
}

/** From before a detach. Text that has yet to be read is shown from its start. */
function savedDraft({ first, purpose }: Unsent): NewSessionForm {
  return { ...blankForm(), ...purpose, prompt: purpose?.isUnread ? { before: '', after: first } : fieldWith(first) };
}

/** An empty form gives way to a prompt that waits behind it. */
function draftsToOffer(state: UiState): NewSessionForm[] {
  const drafts = draftsIn(state);
  return drafts.some(hasPrompt) ? drafts.filter(hasPrompt) : drafts;
}

function projectChoices(state: UiState): ProjectChoice[] {
  const own = { ...state.project, root: undefined, hosts: state.hosts };
  return [...(isOutside(state) ? [] : [own]), ...(state.projects ?? [])].map(({ root, name, hasGit, hosts = [] }) => ({
    root,
    name,
    hosts: hosts.map((host) => host.name),
    defaultHost: hasGit ? null : (hosts[0]?.name ?? null),
  }));
}

/** That of the form that was left unfinished, or else of the focused session. */
function likelyPlace(state: UiState): Place {
  const lead = draftsToOffer(state)[0] ?? state.unsent.purpose ?? focusedSession(state);
  const choices = projectChoices(state);
  const chosen = choices.find(({ root }) => root === lead?.project) ?? choices[0];
  const host = lead ? chosen?.hosts.find((name) => name === lead.host) : chosen?.defaultHost;
  return { project: chosen?.root, host: host ?? null };
}

function openForm(ui: Ui, place: Place, wanted?: Start, origin?: Origin): void {
  const [kept = savedDraft(ui.state.unsent), ...waiting] = draftsToOffer(ui.state);
  const projects = projectChoices(ui.state);
  const start = kept.start === 'each' || (!wanted && hasPrompt(kept)) ? kept.start : (wanted ?? 'now');
  // A prompt comes back with the issue or the branch that it was written for.
  const isResumed = hasPrompt(kept) && kept.project === place.project;
  const form = { ...kept, issue: isResumed ? kept.issue : undefined, agents: undefined, projects, start, ...place };
  showForm(ui, withOrigin(form, origin ?? (isResumed ? kept.origin : undefined)), waiting);
}

function showForm(ui: Ui, form: NewSessionForm, waiting: NewSessionForm[], refusal?: ErrorReport): void {
  keepDrafts(ui, [{ ...form, active: 'prompt' }, ...waiting]);
  ui.open('form', <NewSessionDialog ui={ui} refusal={refusal} />);
}

export function newSession(ui: Ui): void {
  openForm(ui, likelyPlace(ui.state));
}

export function newQueued(ui: Ui): void {
  openForm(ui, likelyPlace(ui.state), 'queue');
}

export function newSessionFrom(ui: Ui): void {
  const place = likelyPlace(ui.state);
  pickStartPoint(ui, place, (value) => openForm(ui, place, undefined, { kind: 'commit', value }));
}

/** The end of the form's title. */
function describeOrigin({ origin, issue }: NewSessionForm): string {
  const purpose = issue ? ` for #${issue.issue.number}` : '';
  if (!origin) return purpose;
  if (origin.kind === 'changes') return `${purpose} with the uncommitted changes`;
  if (origin.kind === 'pr') return ` on pull request ${origin.label}`;
  return `${purpose} ${origin.kind === 'branch' ? 'on' : 'from'} ${origin.value}`;
}

function paramsFor(origin: Origin | undefined, checkout?: string): Partial<Params<'new'>> {
  if (!origin) return {};
  if (origin.kind === 'changes') return { withChanges: true, checkout };
  return { [origin.kind === 'commit' ? 'from' : origin.kind]: origin.value };
}

interface NewSessionProps {
  ui: Ui;
  /** A form that has been sent, and is shown until its pane opens. Without it, the draft is edited. */
  sent?: NewSessionForm;
  /** Why it did not start. */
  refusal?: ErrorReport;
}

function NewSessionDialog({ ui, sent, refusal }: NewSessionProps): ReactElement {
  const { close } = useDialog();
  const isStarting = sent !== undefined;
  const [entered = blankForm(), ...waiting] = sent ? [sent] : draftsIn(ui.state);
  const [lastRefusal, setLastRefusal] = useState(refusal);
  const { project, host } = entered;
  const asking = { key: JSON.stringify([project, host]), load: () => ui.client.call('agents', {}, { project, host }) };
  const found = useLoads(isStarting || entered.agents ? [] : [asking]).get(asking.key);
  const form = { ...entered, agents: entered.agents ?? found?.value?.agents, others: ui.state.sessions };
  const error = lastRefusal ?? found?.error;

  const change = (next: NewSessionForm): void => {
    if (next.host !== host || next.project !== project) setLastRefusal(undefined);
    keepDrafts(ui, [next, ...waiting]);
  };
  const leave = (): void => {
    close();
    if (isStarting) return;
    if (!hasPrompt(form)) keepDrafts(ui, waiting);
    if (ui.state.draft) ui.say(`${ui.keyHint('new')} brings the prompt back.`);
  };
  const pick = (): void =>
    pickOrigin({ ui, form, back: (next, failure) => showForm(ui, next, draftsIn(ui.state).slice(1), failure) });
  const isQueued = form.start !== 'now';
  if (isStarting) {
    const carryOn = on(FORM_KEYS.close, leave, 'carry on meanwhile');
    return <TaskForm title={isQueued ? 'Queuing…' : 'Starting…'} form={form} leave={carryOn} />;
  }
  const later = waiting.length > 0 ? ` (${plural(waiting.length, 'unsent prompt')} to follow)` : '';
  const where = form.projects.length > 1 || project ? ` in ${projectOf(form)?.name}` : '';
  return (
    <TaskForm
      title={`New session${where}${describeOrigin(form)}${later}`}
      form={form}
      error={error}
      done={on(FORM_KEYS.start, () => submit(ui, { ...form, isUnread: false }), isQueued ? 'queue' : 'start')}
      leave={on(FORM_KEYS.close, leave)}
      pickOrigin={on(FORM_KEYS.origin, pick)}
      onChange={change}
    />
  );
}

/** The row to put right after each of the server's refusals. */
const ROW_AT_FAULT: Record<string, FormRow> = { 'bad-name': 'name', 'name-taken': 'name', 'unsupported-mode': 'agent' };

async function startNow(ui: Ui, params: Params<'new'>, place: CallOptions, purpose?: Purpose): Promise<void> {
  const sent = { text: params.prompt ?? '', isFirst: true, purpose };
  await openNewSession(ui, 'Starting…', (id) => ui.whileSending(sent, ui.client.call('new', { ...params, id }, place)));
}

async function submit(ui: Ui, form: NewSessionForm): Promise<void> {
  const list = startOf(form) === 'each' ? listOf(form) : undefined;
  const params = {
    name: (!list && textIn(form.name).trim()) || undefined,
    prompt: textIn(form.prompt).trim() || undefined,
    agent: agentOf(form),
    model: textIn(form.model).trim() || undefined,
    plan: form.isPlanning || undefined,
    after: mayFollow(form) ? form.after : undefined,
    plain: (form.isPlain && !isRooted(form)) || undefined,
    ...paramsFor(form.origin, form.project ? undefined : ui.checkout),
    issue: form.issue?.issue,
    subfolder: ui.subfolder,
    size: sizeOfNextPane(ui.state, { project: form.project }),
  };
  const place = { project: form.project, host: form.host };
  let queued = 0;
  const onQueued = (count: number): void => {
    queued = count;
  };
  const progress = ui.open('progress', <NewSessionDialog ui={ui} sent={form} />);
  const others = draftsIn(ui.state).filter(({ prompt }) => prompt !== form.prompt);
  keepDrafts(ui, others);
  try {
    await (form.start === 'now'
      ? startNow(ui, params, place, purposeOf(form))
      : queueTasks(ui, { params, place, list, onQueued }));
    ui.close(progress);
  } catch (thrown) {
    // What has been queued must not be queued again.
    const rest = list && queued > 0 ? { ...form, prompt: fieldWith(list.without(queued)) } : form;
    if (rest !== form) ui.say(`Queued ${queued} of ${list?.tasks.length}. The others are still in the prompt.`);
    if (ui.state.dialog !== progress) {
      // The user has moved on, perhaps to another prompt, which keeps its place.
      keepDrafts(ui, [...draftsIn(ui.state), rest]);
      throw thrown;
    }
    const error = reportOf(thrown);
    const active = (!list && ROW_AT_FAULT[error.code]) || form.active;
    keepDrafts(ui, [{ ...rest, active }, ...draftsIn(ui.state)]);
    if (error.code === 'untrusted') askForTrust(ui, error, () => submit(ui, rest));
    else ui.open('form', <NewSessionDialog ui={ui} refusal={error} />);
  }
}
