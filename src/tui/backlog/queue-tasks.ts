import { plural } from '../../base/text.ts';
import type { CallOptions } from '../../client/client.ts';
import type { Params } from '../../protocol/api.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import type { Ui } from '../app/ui.ts';
import type { TaskList } from './pasted-list.ts';

function describe(ui: Ui, sessions: SessionInfo[]): string {
  const waiting = sessions.filter(({ queued }) => queued).length;
  const started = sessions.length - waiting;
  const [only, second] = sessions;
  const way = waiting > 0 ? ` ${ui.keyHint('backlog')} goes to the backlog.` : '';
  if (only && !second)
    return waiting > 0 ? `Queued ${fullName(only)}.${way}` : `Started ${fullName(only)}, since a place was free.`;
  return `Queued ${plural(sessions.length, 'task')}${started > 0 ? `, and ${started} started at once` : ''}.${way}`;
}

interface Order {
  params: Params<'new'>;
  place: CallOptions;
  /** With it, each of its tasks is queued in place of the whole prompt. */
  list?: TaskList;
  /** Hears of each task that the server has taken. */
  onQueued(count: number): void;
}

/** In their order, and so it stops at the first that is refused. The focus stays where it is. */
export async function queueTasks(ui: Ui, { params, place, list, onQueued }: Order): Promise<void> {
  const sessions: SessionInfo[] = [];
  for (const { prompt } of list?.tasks ?? [params]) {
    const unsent = { text: list?.without(sessions.length) ?? prompt ?? '', isFirst: true };
    sessions.push(await ui.whileSending(unsent, ui.client.call('new', { ...params, prompt, queue: true }, place)));
    onQueued(sessions.length);
  }
  ui.say(describe(ui, sessions));
}
