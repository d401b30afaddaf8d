// A task that cannot start, as an item of the inbox.

import { SpinneyError } from '../../base/errors.ts';
import type { Params } from '../../protocol/api.ts';
import type { Choice, InboxItem, Part } from '../../protocol/methods/inbox.ts';
import { tokenOf } from '../inbox/dialog.ts';
import type { Caller } from '../rpc/caller.ts';
import type { Services, Uses } from '../services.ts';
import { dropTask, resumeTasks, startNow } from './changes.ts';
import type { QueuedTask } from './records.ts';
import { needFrom, problemOf } from './rows.ts';

const CONTINUE = { key: '1', label: 'Continue the backlog' };
const START = { key: '1', label: 'Start it now' };
const RETRY = { key: '1', label: 'Try again' };
const DROP = { key: '2', label: 'Drop it' };

/** By the problem's code. Any other is that of a start which has failed. */
const CHOICES: Record<string, Choice[]> = {
  paused: [CONTINUE],
  'after-gone': [DROP],
  'after-unfinished': [START, DROP],
  'parent-gone': [START, DROP],
  'cut-off': [START, DROP],
  'too-many-sessions': [],
};

export function itemOfTask({ sessions }: Uses<'sessions'>, task: QueuedTask): InboxItem | null {
  const problem = problemOf(sessions, task);
  if (!problem) return null;
  const { code, message, hint, details = [], since } = problem;
  const output: Part[] = details.length > 0 ? [{ kind: 'output', text: details.join('\n') }] : [];
  return {
    name: task.name,
    ...needFrom(problem),
    token: tokenOf(`${task.id} ${since}`),
    parts: [{ kind: 'prose', text: message }, ...output],
    question: null,
    choices: CHOICES[code] ?? [RETRY, DROP],
    reply: null,
    note: hint,
    canDismiss: true,
  };
}

function requireItem(services: Uses<'sessions'>, task: QueuedTask, token: string): InboxItem {
  const item = itemOfTask(services, task);
  if (item?.token === token) return item;
  throw new SpinneyError('changed', `What ${task.name} waits for has changed, so nothing was done.`, 'Look again.');
}

export async function answerForTask(
  services: Services,
  caller: Caller,
  task: QueuedTask,
  { token, choice: key }: Params<'answer'>,
): Promise<{ name: string }> {
  const { choices, note } = requireItem(services, task, token);
  const choice = choices.find((each) => each.key === key);
  if (choice === CONTINUE || choice === RETRY) await resumeTasks(services, caller);
  else if (choice === START) await startNow(services, caller, task);
  else if (choice === DROP) await dropTask(services, caller, task);
  else throw new SpinneyError('no-such-choice', `${task.name} is queued, and takes no such answer.`, note ?? '');
  return { name: task.name };
}

export async function dismissTask(
  services: Uses<'sessions'>,
  task: QueuedTask,
  token: string,
): Promise<{ name: string }> {
  requireItem(services, task, token);
  task.dismissed = problemOf(services.sessions, task)?.message ?? null;
  await services.sessions.queued.save();
  return { name: task.name };
}
