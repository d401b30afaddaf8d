// The lists from which a new session's issue, pull request or branch is picked.

import { Text } from 'ink';
import { type ErrorReport, reportOf } from '../../../base/errors.ts';
import { revealed } from '../../../base/text.ts';
import { numberOf } from '../../../protocol/describe/pull-requests.ts';
import type { Issue } from '../../../protocol/forge.ts';
import { describePlace } from '../../../protocol/host-names.ts';
import type { Ui } from '../../app/ui.ts';
import { DialogFrame } from '../../widgets/frames.tsx';
import { CANCEL, on } from '../../widgets/keys.tsx';
import { type Choice, LoadingPicker, Picker } from '../picker.tsx';
import { type NewSessionForm, type Place, projectOf, withIssue, withOrigin } from './form.ts';

/** A form that waits while something is picked for it. */
interface Errand {
  ui: Ui;
  form: NewSessionForm;
  back(form: NewSessionForm, error?: ErrorReport): void;
}

interface Source extends Omit<Choice, 'value'> {
  pick(errand: Errand): unknown;
  isOffered?(form: NewSessionForm): boolean;
}

const SOURCES: Source[] = [
  { label: 'an issue', detail: 'its text becomes the prompt', pick: pickIssue },
  { label: 'a pull request', detail: 'work on its branch', words: 'pr mr merge request', pick: pickPullRequest },
  { label: 'a branch', detail: 'work on that branch itself', pick: pickBranch },
  { label: 'a commit', detail: 'a new branch from a branch, tag or commit', words: 'tag', pick: pickCommit },
  {
    label: 'uncommitted changes',
    detail: 'a copy of those in your checkout',
    pick: ({ form, back }) => back({ ...withOrigin(form, { kind: 'changes' }), host: null }),
    isOffered: (form) => projectOf(form)?.defaultHost === null,
  },
  {
    label: 'none of these',
    detail: 'a new branch, as usual',
    pick: ({ form, back }) => back(withOrigin(withIssue(form, undefined), undefined)),
    isOffered: ({ origin, issue }) => !!(origin ?? issue),
  },
];

export function pickOrigin(errand: Errand): void {
  const { ui, form, back } = errand;
  const choices = SOURCES.filter(({ isOffered }) => isOffered?.(form) ?? true).map((source) => ({
    ...source,
    value: source.label,
  }));
  const onPick = (value: string): unknown => choices.find((each) => each.value === value)?.pick(errand);
  ui.open('list', <Picker title="Start from what?" choices={choices} onPick={onPick} onCancel={() => back(form)} />);
}

function placeOf({ project, host }: NewSessionForm): Place {
  return { project, host };
}

/** The user is most likely logged in to the forge on this machine, wherever the session is to run. */
function nearestPlace(form: NewSessionForm): Place {
  return { project: form.project, host: projectOf(form)?.defaultHost ?? null };
}

function choiceFor(item: Pick<Issue, 'number' | 'url' | 'title'>, detail: string): Choice {
  const label = revealed(`${numberOf(item)} ${item.title}`);
  return { label, detail: revealed(detail), words: detail, value: String(item.number) };
}

/** Also one that is not listed, because it is closed or the list has not come. */
function numberOrUrl(typed: string): Choice | undefined {
  const value = /^https?:\/\/\S+$/.test(typed) ? typed : /^[#!]?(\d+)$/.exec(typed)?.[1];
  return value ? { label: typed, detail: 'as typed', value } : undefined;
}

const BY_NUMBER = { placeholder: 'words, a number or an address', exact: numberOrUrl };

function pickIssue(errand: Errand): void {
  const { ui, form, back } = errand;
  const load = async (): Promise<Choice[]> => {
    const { issues } = await ui.client.call('openIssues', {}, nearestPlace(form));
    return issues.map((issue) => choiceFor(issue, issue.author));
  };
  const about = { title: 'Start from which issue?', ifEmpty: 'No issue is open.', ...BY_NUMBER };
  const onPick = (issue: string): unknown => readIssue(errand, issue);
  ui.open('list', <LoadingPicker {...about} load={load} onPick={onPick} onCancel={() => back(form)} />);
}

async function readIssue({ ui, form, back }: Errand, issue: string): Promise<void> {
  // What is typed meanwhile goes nowhere, so a second Enter cannot send text that has not been shown.
  const waiting = ui.open(
    'form',
    <DialogFrame title="Start from an issue" keys={[on(CANCEL, () => back(form))]}>
      <Text dimColor>Reading it…</Text>
    </DialogFrame>,
  );
  try {
    const task = await ui.client.call('readIssue', { issue }, nearestPlace(form));
    if (ui.state.dialog === waiting) back(withIssue(form, task));
  } catch (error) {
    if (ui.state.dialog === waiting) back(form, reportOf(error));
  }
}

function pickPullRequest({ ui, form, back }: Errand): void {
  const load = async (): Promise<Choice[]> => {
    const { pullRequests } = await ui.client.call('openPullRequests', {}, nearestPlace(form));
    return pullRequests.map((each) => ({
      ...choiceFor(each, `${each.author}${each.state === 'draft' ? ', draft' : ''}`),
      words: `${each.author} ${each.branch}`,
    }));
  };
  const about = { title: 'Work on which pull request?', ifEmpty: 'No pull request is open.', ...BY_NUMBER };
  const onPick = (value: string, { label }: Choice): void => back(withOrigin(form, { kind: 'pr', value, label }));
  ui.open('list', <LoadingPicker {...about} load={load} onPick={onPick} onCancel={() => back(form)} />);
}

function refChoice({ name, subject }: { name: string; subject: string }): Choice {
  return { label: name, detail: subject, value: name };
}

function pickBranch({ ui, form, back }: Errand): void {
  const load = async (): Promise<Choice[]> =>
    (await ui.client.call('freeBranches', {}, placeOf(form))).branches.map(refChoice);
  const title = `Work on which branch${describePlace({ host: form.host })}?`;
  const about = { title, ifEmpty: 'Every branch is checked out already.', takesAnyText: true };
  const onPick = (value: string): void => back(withOrigin(form, { kind: 'branch', value }));
  ui.open('list', <LoadingPicker {...about} load={load} onPick={onPick} onCancel={() => back(form)} />);
}

function pickCommit({ ui, form, back }: Errand): void {
  const onPick = (value: string): void => back(withOrigin(form, { kind: 'commit', value }));
  pickStartPoint(ui, placeOf(form), onPick, () => back(form));
}

export function pickStartPoint(ui: Ui, place: Place, onPick: (from: string) => void, onCancel?: () => void): void {
  const load = async (): Promise<Choice[]> => (await ui.client.call('startPoints', {}, place)).refs.map(refChoice);
  const projectName = ui.state.projects?.find(({ root }) => root === place.project)?.name;
  const title = `Start from which branch, tag or commit${describePlace({ ...place, projectName })}?`;
  ui.open('list', <LoadingPicker title={title} load={load} takesAnyText onPick={onPick} onCancel={onCancel} />);
}
