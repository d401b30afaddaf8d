import { SpinneyError } from '../../base/errors.ts';
import { describeMerge, describeQueueItem, summariseQueue } from '../../protocol/describe-results.ts';
import { bare, fullName, hostOf, qualify } from '../../protocol/host-names.ts';
import type { QueueItem, QueueState } from '../../protocol/methods/landing.ts';
import { type CommandSpec, hostOption, type OnHost, option } from '../command.ts';
import type { Invocation } from '../invocation.ts';
import { formatTable, noteFailure } from '../output.ts';

function wordsFor({ result, error }: QueueItem): string {
  return result ? describeMerge(result) : (error?.message ?? '');
}

function requireItem({ items }: QueueState, name: string): QueueItem {
  const item = items.findLast((each) => fullName(each) === name || each.session === name);
  if (item) return item;
  const host = hostOf(name);
  const hint = `See what is: spinney queue${host ? ` --host ${host}` : ''}`;
  throw new SpinneyError('not-queued', `${name} is not in the merge queue.`, hint);
}

function showAll(invocation: Invocation, state: QueueState): void {
  const table = formatTable(state.items.map((item) => [fullName(item), describeQueueItem(item), wordsFor(item)]));
  const lines = state.isRunning ? table : [...table, summariseQueue(state.items)];
  invocation.report(state, ...(table.length > 0 ? lines : ['Nothing has been queued.']));
}

async function showOne(invocation: Invocation, item: QueueItem): Promise<void> {
  const { lines } = await invocation.call('queueOutput', { item: item.id });
  const shown = lines.length > 0 ? lines : (item.error?.details ?? []);
  const outcome = wordsFor(item) || `${fullName(item)}: ${describeQueueItem(item)}`;
  invocation.report({ ...item, output: lines }, ...shown, outcome);
}

async function askAgent(invocation: Invocation, item: QueueItem): Promise<void> {
  const result = await invocation.call('askToFix', { item: item.id });
  const name = fullName(item);
  invocation.report(result, result.asked ? `Asked the agent of ${name} to fix it.` : `${name} no longer conflicts.`);
}

export const queue: CommandSpec<{ wait?: boolean; cancel?: boolean; ask?: boolean } & OnHost> = {
  usage: 'queue [name]',
  summary: "show the merge queue, or the output of one session's merge",
  example: 'spinney queue api-tests --ask',
  options: [
    option('--wait', 'wait for the queue to finish, and exit as "merge" would'),
    option('--cancel', "cancel this session's merge, or all unfinished merges"),
    option('--ask', "send that session's conflict or failure to its agent").conflicts('cancel'),
    hostOption(),
  ],
  async run(invocation, { operands: [given], options: { wait, cancel, ask, ...options } }) {
    const host = hostOf(given ?? '') ?? options.host;
    const name = given && qualify(host, bare(given));
    if (ask && !name) throw new SpinneyError('usage', '--ask needs a session.', 'Name one: spinney queue NAME --ask');
    if (cancel) {
      const items = name ? [requireItem(await invocation.call('queue', {}, { host }), name).id] : undefined;
      await invocation.call('cancelQueue', { items }, { host });
    }
    const state = await invocation.call('queue', { wait }, { host });
    const item = name ? requireItem(state, name) : undefined;
    if (item && ask) return askAgent(invocation, item);
    const failure = (item ?? state.items.find(({ error, earlier }) => error && !earlier))?.error;
    if (wait && failure) noteFailure(failure);
    return item ? showOne(invocation, item) : showAll(invocation, state);
  },
};
