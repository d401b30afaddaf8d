import type { Size } from '../../../protocol/api.ts';
import type { IssueTask } from '../../../protocol/methods/starts.ts';
import type { SessionInfo } from '../../../protocol/sessions.ts';
import type { Input } from '../../../terminal/input/decoder.ts';
import { nameIn } from '../../../terminal/input/key-names.ts';
import type { Origin, Purpose } from '../../app/saved-state.ts';
import { listIn, type TaskList } from '../../backlog/pasted-list.ts';
import {
  EMPTY_FIELD,
  edit,
  editLine,
  type Field,
  fieldWith,
  hasLineToward,
  textIn,
} from '../../widgets/editor/field.ts';
import { CANCEL, type KeyTable, stepOf } from '../../widgets/keys.tsx';

type TextRow = 'prompt' | 'name' | 'model';
type ChoiceRow = 'agent' | 'worktree' | 'project' | 'host' | 'mode' | 'start' | 'after';
export type FormRow = TextRow | ChoiceRow;

/** With `each`, the prompt is a list, and each item is queued. */
export type Start = 'now' | 'queue' | 'each';

export interface ProjectChoice {
  /** Undefined for the UI's own. */
  root?: string;
  name: string;
  hosts: string[];
  /** Where its sessions go unless the user says otherwise. A folder that is no repository has them on hosts. */
  defaultHost: string | null;
}

export type Place = Pick<NewSessionForm, 'project' | 'host'>;

export interface NewSessionForm extends Purpose {
  active: FormRow;
  prompt: Field;
  name: Field;
  /** Those that the host has, its default first. Undefined until it has said. */
  agents?: string[];
  /** The one that the user chose, which holds on any host that has it. */
  agent?: string;
  model: Field;
  isPlanning: boolean;
  isPlain: boolean;
  start: Start;
  /** What that was before the key that splits a list was last pressed. */
  unsplit?: Start;
  /** The id of the session from whose work a queued task starts. */
  after?: string;
  /** Those that it may be, in every place. */
  others: SessionInfo[];
  /** The id of the queued task that the form edits. */
  editing?: string;
  projects: ProjectChoice[];
  /** Forms whose start failed while this one was unfinished. They come back after it, in this order. */
  waiting?: NewSessionForm[];
}

interface Choice {
  labels: string[];
  index: number;
  choose(index: number): Partial<NewSessionForm>;
}

export const FORM_KEYS = {
  start: { keys: ['Enter'], description: 'start the session, or queue it', hint: 'start' },
  row: {
    keys: ['Tab', 'Down'],
    back: ['Shift+Tab', 'Up'],
    description: 'next, previous row',
    label: 'Tab',
    hint: 'next',
  },
  choose: {
    keys: ['Right', 'Space'],
    back: ['Left'],
    description: "next, previous choice; or type a choice's first letter",
    label: '← →',
    hint: 'choose',
  },
  origin: { keys: ['Ctrl+o'], description: 'start from an issue, a pull request, a branch or uncommitted changes' },
  split: { keys: ['Ctrl+t'], description: 'queue a task for each item of the list in the prompt, or call that off' },
  close: { ...CANCEL, description: 'close it, and keep the prompt for next time', hint: 'close' },
} satisfies KeyTable;

export function blankForm(): NewSessionForm {
  const fields = { prompt: EMPTY_FIELD, name: EMPTY_FIELD, model: EMPTY_FIELD };
  const choices = { isPlanning: false, isPlain: false, start: 'now', host: null } as const;
  return { active: 'prompt', ...fields, ...choices, projects: [], others: [] };
}

export function isTextRow(row: FormRow): row is TextRow {
  return row === 'prompt' || row === 'name' || row === 'model';
}

/** Several tasks cannot share an issue or a branch. */
export function listOf(form: NewSessionForm): TaskList | undefined {
  return form.editing || form.issue || (form.origin && form.origin.kind !== 'commit')
    ? undefined
    : listIn(textIn(form.prompt));
}

/** Uncommitted changes could be others by the time that a place is free. */
function mayWait({ origin }: NewSessionForm): boolean {
  return origin?.kind !== 'changes';
}

/** A pull request has its own task, so it takes the place of an issue. */
export function withOrigin(form: NewSessionForm, origin: Origin | undefined): NewSessionForm {
  const next = { ...(origin?.kind === 'pr' ? withIssue(form, undefined) : form), origin };
  return mayWait(next) ? next : { ...next, start: 'now' };
}

/** What the user has typed stays, after the issue's text. An earlier issue's text goes, unless it has been edited. */
export function withIssue(form: NewSessionForm, issue: IssueTask | undefined): NewSessionForm {
  if (!issue && !form.issue) return form;
  const text = textIn(form.prompt);
  const own = form.issue ? text.replace(form.issue.prompt, '').trim() : text;
  if (!issue) return { ...form, issue, isUnread: form.isUnread && own === text.trim(), prompt: fieldWith(own) };
  const origin = form.origin?.kind === 'pr' ? undefined : form.origin;
  return { ...form, issue, origin, isUnread: true, prompt: { before: '', after: `${issue.prompt}\n\n${own}` } };
}

/** Only a worktree can start from something, or have a pull request. */
export function isRooted({ origin, issue }: NewSessionForm): boolean {
  return origin !== undefined || issue !== undefined;
}

/** A prompt that has ceased to be a list is one task. */
export function startOf(form: NewSessionForm): Start {
  return form.start === 'each' && !listOf(form) ? 'queue' : form.start;
}

/** A task starts from one thing: a branch, the main checkout as it is, or another session's work. */
export function mayFollow({ start, origin, isPlain }: NewSessionForm): boolean {
  return start !== 'now' && origin === undefined && !isPlain;
}

export function projectOf({ projects, project }: NewSessionForm): ProjectChoice | undefined {
  return projects.find(({ root }) => root === project);
}

export function rowsOf(form: NewSessionForm): FormRow[] {
  const { origin, projects } = form;
  const after: FormRow[] = mayFollow(form) ? ['after'] : [];
  if (form.editing) return ['prompt', 'agent', 'model', 'mode', ...after];
  const rows: FormRow[] = ['prompt', 'agent'];
  if (startOf(form) !== 'each') rows.push('name');
  rows.push('model', 'mode');
  if (mayWait(form)) rows.push('start', ...after);
  if (!isRooted(form)) rows.push('worktree');
  if (!isRooted(form) && projects.length > 1) rows.push('project');
  if (projectOf(form)?.hosts.length && origin?.kind !== 'changes') rows.push('host');
  return rows;
}

/** Undefined leaves it to the server. */
export function agentOf({ agents, agent }: NewSessionForm): string | undefined {
  return !agents || (agent && agents.includes(agent)) ? agent : agents[0];
}

function startChoice(form: NewSessionForm): Choice {
  const list = listOf(form);
  const starts: Start[] = ['now', 'queue', 'each'];
  return {
    labels: ['now', 'queued: when a place is free', ...(list ? [`each of ${list.tasks.length} items, queued`] : [])],
    index: starts.indexOf(startOf(form)),
    choose: (index) => ({ start: starts[index] }),
  };
}

function afterChoice({ others, project, host, after, editing }: NewSessionForm): Choice {
  const here = others.filter((each) => each.project === project && (each.host ?? null) === host);
  const choices: { id?: string; name: string }[] = [
    { id: undefined, name: 'no other session' },
    ...here.filter(({ id, isolated, beside }) => isolated && !beside && id !== editing),
  ];
  // The choice stays the user's, and the server says what has become of that session.
  if (!choices.some(({ id }) => id === after)) choices.push({ id: after, name: 'one that has gone' });
  return {
    labels: choices.map(({ name }) => name),
    index: choices.findIndex(({ id }) => id === after),
    choose: (index) => ({ after: choices[index]?.id }),
  };
}

export function choiceIn(form: NewSessionForm, row: ChoiceRow): Choice {
  if (row === 'start') return startChoice(form);
  if (row === 'after') return afterChoice(form);
  if (row === 'mode') {
    const labels = ['as usual', 'plan first'];
    return { labels, index: Number(form.isPlanning), choose: (index) => ({ isPlanning: index === 1 }) };
  }
  // Each place has its own agents and sessions.
  const moved = { agents: undefined, after: undefined };
  if (row === 'worktree') {
    const labels = ['its own', 'none: main checkout'];
    return { labels, index: Number(form.isPlain), choose: (index) => ({ isPlain: index === 1 }) };
  }
  if (row === 'project') {
    const { projects } = form;
    return {
      labels: projects.map(({ name }) => name),
      index: projects.findIndex(({ root }) => root === form.project),
      choose: (index) => ({ project: projects[index]?.root, host: projects[index]?.defaultHost, ...moved }),
    };
  }
  if (row === 'host') {
    const hosts = [null, ...(projectOf(form)?.hosts ?? [])];
    return {
      labels: hosts.map((host) => host ?? 'this machine'),
      index: hosts.indexOf(form.host),
      choose: (index) => ({ host: hosts[index] ?? null, ...moved }),
    };
  }
  const agent = agentOf(form);
  // A host that has no Spinney yet cannot say.
  const labels = form.agents?.length ? form.agents : [agent ?? (form.agents ? 'its default' : '…')];
  return { labels, index: Math.max(0, labels.indexOf(agent ?? '')), choose: (index) => ({ agent: labels[index] }) };
}

/** `box` is what the prompt is shown in. */
export function edited(form: NewSessionForm, input: Input, box: Size): NewSessionForm {
  const key = nameIn(input);
  const { active } = form;
  if (stepOf(FORM_KEYS.split, input) && listOf(form))
    return {
      ...form,
      active: 'prompt',
      start: form.start === 'each' ? (form.unsplit === 'now' ? 'now' : 'queue') : 'each',
      unsplit: form.start,
    };
  const step = stepOf(FORM_KEYS.row, input);
  const staysInPrompt = active === 'prompt' && step && !key.endsWith('Tab') && hasLineToward(form.prompt, step, box);
  if (step && !staysInPrompt) {
    const rows = rowsOf(form);
    return { ...form, active: rows.at((rows.indexOf(active) + step) % rows.length) ?? active };
  }
  if (active === 'prompt') return { ...form, prompt: edit(form.prompt, input, box) };
  if (isTextRow(active)) return { ...form, [active]: editLine(form[active], input) };
  const { labels, index, choose } = choiceIn(form, active);
  // Pressed again, a letter goes on to the next choice that it begins.
  const begun = key.length === 1 ? labels.flatMap((label, at) => (label.toLowerCase().startsWith(key) ? at : [])) : [];
  const byInitial = begun.find((at) => at > index && begun.includes(index)) ?? begun[0] ?? -1;
  const stepped = (index + (stepOf(FORM_KEYS.choose, input) ?? 0) + labels.length) % labels.length;
  const chosen = byInitial === -1 ? stepped : byInitial;
  return chosen === index ? form : { ...form, ...choose(chosen) };
}
