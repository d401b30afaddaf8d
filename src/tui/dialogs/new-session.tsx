import { capitalize } from 'es-toolkit';
import { Box, Text } from 'ink';
import { type ReactElement, useState } from 'react';
import { type ErrorReport, reportOf } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { plural, printable } from '../../base/text.ts';
import { describePlace } from '../../protocol/host-names.ts';
import { glyphsOf, type Span } from '../../terminal/cells/spans.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import { arrivalOf } from '../app/arrival.ts';
import { joinPrompts } from '../app/saved-state.ts';
import { focusedSession, isOutside, type UiState } from '../app/state.ts';
import type { Ui } from '../app/ui.ts';
import { sizeOfNextPane } from '../layout/screen.ts';
import { Lines } from '../widgets/cells.tsx';
import { EDITOR_KEYS, fieldWith, textIn } from '../widgets/editor/field.ts';
import { DialogFrame, useDialog, useTyping } from '../widgets/frames.tsx';
import { hintsOf, on } from '../widgets/keys.tsx';
import { ACCENTED } from '../widgets/state-look.ts';
import { MORE_COLUMNS, TextField, useFieldSpace } from '../widgets/text-field.tsx';
import { useLoad, useLoads } from '../widgets/use-load.ts';
import { ErrorText } from './error.tsx';
import {
  agentOf,
  blankForm,
  choiceIn,
  edited,
  FORM_KEYS,
  type FormRow,
  type NewSessionForm,
  type ProjectChoice,
  projectOf,
  rowsOf,
} from './new-session-form.ts';
import { type Choice, Picker } from './picker.tsx';
import { askForTrust } from './trust.tsx';

const PLACEHOLDERS = { prompt: 'what it should do (optional)', name: 'made from the prompt if left empty' };
const LABEL_COLUMNS = 11;
const MAX_ERROR_DETAILS = 5;

function hasPrompt({ prompt }: NewSessionForm): boolean {
  return textIn(prompt).trim() !== '';
}

/** Every form that has not become a session, the one that is being written first. */
function draftsIn({ draft }: UiState): NewSessionForm[] {
  return draft ? [draft, ...(draft.waiting ?? [])] : [];
}

/** Only their prompts outlast a detach, as one text. */
function keepDrafts(ui: Ui, drafts: NewSessionForm[]): void {
  const [first, ...waiting] = drafts;
  ui.update({ draft: first ? { ...first, waiting } : null });
  ui.keepUnsent({ first: joinPrompts(...drafts.map(({ prompt }) => textIn(prompt))) });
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

type Place = Pick<NewSessionForm, 'project' | 'host'>;

/** That of the form that was left unfinished, or else of the focused session. */
function likelyPlace(state: UiState): Place {
  const lead = draftsToOffer(state)[0] ?? focusedSession(state);
  const choices = projectChoices(state);
  const chosen = choices.find(({ root }) => root === lead?.project) ?? choices[0];
  const host = lead ? chosen?.hosts.find((name) => name === lead.host) : chosen?.defaultHost;
  return { project: chosen?.root, host: host ?? null };
}

export function newSession(ui: Ui, from?: string, place = likelyPlace(ui.state)): void {
  const [kept = { ...blankForm(), prompt: fieldWith(ui.state.unsent.first) }, ...waiting] = draftsToOffer(ui.state);
  const projects = projectChoices(ui.state);
  keepDrafts(ui, [{ ...kept, active: 'prompt', agents: undefined, from, projects, ...place }, ...waiting]);
  ui.open('form', <NewSessionDialog ui={ui} />);
}

export function newSessionFrom(ui: Ui): void {
  ui.open('list', <StartPointPicker ui={ui} place={likelyPlace(ui.state)} />);
}

function StartPointPicker({ ui, place }: { ui: Ui; place: Place }): ReactElement {
  const { value: choices = [] } = useLoad(() =>
    ui.client.call('startPoints', {}, place).then(
      ({ refs }) => refs.map(({ name, subject }): Choice => ({ label: name, detail: subject, value: name })),
      (error: unknown) => void ui.showError(reportOf(error)),
    ),
  );
  const projectName = ui.state.projects?.find(({ root }) => root === place.project)?.name;
  const title = `Start from which branch, tag or commit${describePlace({ ...place, projectName })}?`;
  return <Picker title={title} choices={choices} takesAnyText onPick={(from) => newSession(ui, from, place)} />;
}

interface NewSessionProps {
  ui: Ui;
  /** A form that has been sent, and is shown until its pane opens. Without it, the draft is edited. */
  sent?: NewSessionForm;
  /** Why it did not start. */
  refusal?: ErrorReport;
}

function NewSessionDialog({ ui, sent, refusal }: NewSessionProps): ReactElement {
  const { close, isTight, columns, listRows } = useDialog();
  const isStarting = sent !== undefined;
  const [entered = blankForm(), ...waiting] = sent ? [sent] : draftsIn(ui.state);
  const [lastRefusal, setLastRefusal] = useState(refusal);
  const { project, host, active, from } = entered;
  const asking = { key: JSON.stringify([project, host]), load: () => ui.client.call('agents', {}, { project, host }) };
  const found = useLoads(isStarting || entered.agents ? [] : [asking]).get(asking.key);
  const form = { ...entered, agents: entered.agents ?? found?.value?.agents };
  const error = lastRefusal ?? found?.error;

  const { rows, gap } = useFieldSpace(rowsOf(form).length - 1, error !== undefined);
  const box = { columns: columns - LABEL_COLUMNS - MORE_COLUMNS, rows };

  let latest: NewSessionForm = form;
  const type = (input: Input): void => {
    latest = edited(latest, input, box);
    if (latest.host !== host || latest.project !== project) setLastRefusal(undefined);
    keepDrafts(ui, [latest, ...waiting]);
  };
  // A letter on a row of choices may change the host, and the next key must meet that host's agents.
  useTyping(
    !isStarting && (active === 'prompt' || active === 'name') ? { type, text: () => textIn(form.prompt) } : undefined,
  );
  const leave = (): void => {
    close();
    if (isStarting) return;
    if (!hasPrompt(form)) keepDrafts(ui, waiting);
    if (ui.state.draft) ui.say(`${ui.keyHint('new')} brings the prompt back.`);
  };
  const keys = [!isStarting && on(FORM_KEYS.start, () => submit(ui, form)), on(FORM_KEYS.close, leave)];
  const rowKeys =
    active === 'prompt' ? [EDITOR_KEYS.newLine, EDITOR_KEYS.clear] : [active !== 'name' && FORM_KEYS.choose];
  const hinted = isStarting
    ? [{ ...FORM_KEYS.close, hint: 'carry on meanwhile' }]
    : [FORM_KEYS.start, FORM_KEYS.row, ...rowKeys, FORM_KEYS.close];

  const later = waiting.length > 0 ? ` (${plural(waiting.length, 'unsent prompt')} to follow)` : '';
  const where = form.projects.length > 1 || project ? ` in ${projectOf(form)?.name}` : '';
  const title = isStarting ? 'Starting…' : `New session${where}${from ? ` from ${from}` : ''}${later}`;
  // On a small screen, an error needs the room.
  const shown = rowsOf(form).filter(
    (row) => !isTight || row === active || !['worktree', 'project', 'host'].includes(row),
  );
  const rowOf = (row: FormRow): ReactElement => (
    <Box key={row}>
      <Lines width={LABEL_COLUMNS} lines={[glyphsOf([labelOf(row, row === active)])]} />
      {row === 'prompt' || row === 'name' ? (
        <TextField
          field={form[row]}
          columns={columns - LABEL_COLUMNS}
          rows={row === 'prompt' ? rows : undefined}
          placeholder={PLACEHOLDERS[row]}
          hasCursor={row === active && !isStarting}
        />
      ) : (
        <ChoiceText {...choiceIn(form, row)} />
      )}
    </Box>
  );
  return (
    <DialogFrame title={title} gap={gap} keys={keys} hints={hintsOf(hinted)} onOther={isStarting ? undefined : type}>
      <Box flexDirection="column">{shown.map(rowOf)}</Box>
      {error && <ErrorText error={error} detailRows={Math.min(listRows, MAX_ERROR_DETAILS)} />}
    </DialogFrame>
  );
}

function labelOf(row: FormRow, isActive: boolean): Span {
  return isActive ? [`› ${capitalize(row)}`, ACCENTED] : [`  ${capitalize(row)}`];
}

function ChoiceText({ labels, index }: { labels: string[]; index: number }): ReactElement {
  const hasOthers = labels.length > 1;
  return (
    <Text wrap="truncate">
      {hasOthers && '‹ '}
      <Text bold>{printable(labels[index] ?? '')}</Text>
      {hasOthers && ' ›'}
      {hasOthers && <Text dimColor>{`  ${index + 1} of ${labels.length}`}</Text>}
    </Text>
  );
}

async function submit(ui: Ui, form: NewSessionForm): Promise<void> {
  const params = {
    id: newId(),
    name: textIn(form.name).trim() || undefined,
    prompt: textIn(form.prompt).trim() || undefined,
    agent: agentOf(form),
    plain: (form.isPlain && form.from === undefined) || undefined,
    from: form.from,
    subfolder: ui.subfolder,
    size: sizeOfNextPane(ui.state, { project: form.project }),
  };
  const sent = { text: params.prompt ?? '', isFirst: true };
  const creating = ui.whileSending(sent, ui.client.call('new', params, { project: form.project, host: form.host }));
  const progress = ui.open('progress', <NewSessionDialog ui={ui} sent={form} />);
  const others = draftsIn(ui.state).filter(({ prompt }) => prompt !== form.prompt);
  keepDrafts(ui, others);
  try {
    await ui.openPane('Starting…', arrivalOf(ui, params.id, creating));
    await creating;
  } catch (thrown) {
    if (ui.state.dialog !== progress) {
      // The user has moved on, perhaps to another prompt, which keeps its place.
      keepDrafts(ui, [...draftsIn(ui.state), form]);
      throw thrown;
    }
    const error = reportOf(thrown);
    const active = error.code === 'bad-name' || error.code === 'name-taken' ? 'name' : form.active;
    keepDrafts(ui, [{ ...form, active }, ...draftsIn(ui.state)]);
    if (error.code === 'untrusted') askForTrust(ui, error, () => submit(ui, form));
    else ui.open('form', <NewSessionDialog ui={ui} refusal={error} />);
  }
}
