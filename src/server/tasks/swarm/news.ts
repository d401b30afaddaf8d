// What the user is told of a swarm when no command is there to print it.

import { basename } from 'node:path';
import type { Environment } from '../../../base/environment.ts';
import { shellWord } from '../../../base/text.ts';
import { summariseQueue } from '../../../protocol/describe/results.ts';
import { countStatuses } from '../../../protocol/task-reports.ts';
import type { Obstacle } from '../../backlog/schedule.ts';
import type { Uses } from '../../services.ts';
import type { SwarmRecord, SwarmTask } from './swarm-list.ts';

function howToRunAgain({ path, merge }: SwarmRecord): string {
  const command = `spinney swarm ${path === null ? '-' : shellWord(path)}${merge ? ' --merge' : ''}`;
  return path === null ? `give the same tasks to "${command}"` : command;
}

export function pauseOf(record: SwarmRecord): Obstacle {
  const message = `A crash or a shutdown has paused the swarm from ${record.file}.`;
  return { code: 'paused', message, hint: `To go on: ${howToRunAgain(record)}` };
}

export function tellOfEnd({ inbox, alerts }: Uses<'inbox' | 'alerts'>, record: SwarmRecord, env: Environment): void {
  const { tasks } = record;
  const file = basename(record.file);
  const reports = tasks.flatMap(({ report }) => report ?? []);
  const landings = tasks.flatMap(({ landing }) => landing ?? []);
  const hasFailed = reports.some(({ status }) => status !== 'succeeded') || landings.some(({ error }) => error);
  const summary = [
    countStatuses(reports),
    landings.length > 0 && summariseQueue(landings),
    hasFailed && `To try the rest again: ${howToRunAgain(record)}`,
  ]
    .filter(Boolean)
    .join(' ');
  inbox.note(file, { kind: hasFailed ? 'failed' : 'finished', summary });
  alerts.tellAbout({ name: file, state: 'exited', env }, `${file} has ended: ${summary}`);
}

/** With only its merges left, a paused swarm has no row to show that it waits. */
export function tellOfUnmerged(
  { sessions, inbox }: Uses<'sessions' | 'inbox'>,
  record: SwarmRecord,
  unmerged: SwarmTask[],
): void {
  for (const session of unmerged.flatMap(({ id }) => sessions.find(id) ?? [])) {
    const message = `A crash or a shutdown came before ${session.record.name} was merged.`;
    inbox.noteGivenUp(session, message, `To go on: ${howToRunAgain(record)}`);
  }
}
