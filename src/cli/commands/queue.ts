import { SpinneyError } from '../../base/errors.ts';
import { describeReadyMerge, describeWithdrawal, isPending, READY_WORDS } from '../../protocol/describe/ready.ts';
import { describeMerge, describeQueueItem, summariseQueue } from '../../protocol/describe/results.ts';
import { bare, fullName, hostOf, qualify } from '../../protocol/host-names.ts';
import type { QueueItem, QueueState } from '../../protocol/methods/landing.ts';
import type { ReadyMerge } from '../../protocol/methods/ready.ts';
import { type CommandSpec, hostOption, type OnHost, option } from '../command.ts';
import type { Invocation } from '../invocation.ts';
import { formatTable, noteFailure } from '../output.ts';

function wordsFor({ result, error }: QueueItem): string {
  return result ? describeMerge(result) : (error?.message ?? '');
}

function findItem({ items }: QueueState, name: string): QueueItem | undefined {
  return items.findLast((each) => fullName(each) === name || each.session === name);
}

function requireItem(state: QueueState, name: string): QueueItem {
  const item = findItem(state, name);
  if (item) return item;
  const host = hostOf(name);
  const hint = `See what is: spinney queue${host ? ` --host ${host}` : ''}`;
  throw new SpinneyError('not-queued', `${name} is not in the merge queue.`, hint);
}

function showAll(invocation: Invocation, state: QueueState, whenReady: ReadyMerge[]): void {
  const queued = state.items.map((item) => [fullName(item), describeQueueItem(item), wordsFor(item)]);
  const isQueued = (merge: ReadyMerge): boolean => merge.state === 'merging' && state.isRunning;
  const waiting = whenReady
    .filter((merge) => !isQueued(merge))
    .map((merge) => [fullName(merge), READY_WORDS[merge.state], describeReadyMerge(merge)]);
  const table = formatTable([...queued, ...waiting]);
  const lines = state.isRunning || queued.length === 0 ? table : [...table, summariseQueue(state.items)];
  invocation.report({ ...state, whenReady }, ...(table.length > 0 ? lines : ['Nothing has been queued.']));
}

async function showOne(invocation: Invocation, item: QueueItem, whenReady?: ReadyMerge): Promise<void> {
  const { lines } = await invocation.call('queueOutput', { item: item.id });
  const shown = lines.length > 0 ? lines : (item.error?.details ?? []);
  const outcome = wordsFor(item) || `${fullName(item)}: ${describeQueueItem(item)}`;
  const next = whenReady ? [describeReadyMerge(whenReady)] : [];
  invocation.report({ ...item, output: lines, whenReady }, ...shown, outcome, ...next);
}

async function askAgent(invocation: Invocation, item: QueueItem): Promise<void> {
  const result = await invocation.call('askToFix', { item: item.id });
  const name = fullName(item);
  invocation.report(result, result.asked ? `Asked the agent of ${name} to fix it.` : `${name} no longer conflicts.`);
}

/** If the named session was to be merged when ready, that is all there is to cancel, and it is returned. */
async function cancelMerges(invocation: Invocation, name?: string, host?: string): Promise<ReadyMerge | undefined> {
  const [withdrawn] = (await invocation.call('withdrawMerge', { session: name }, { host })).whenReady;
  if (name && withdrawn) return withdrawn;
  const items = name ? [requireItem(await invocation.call('queue', {}, { host }), name).id] : undefined;
  await invocation.call('cancelQueue', { items }, { host });
  return undefined;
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
    const withdrawn = cancel ? await cancelMerges(invocation, name, host) : undefined;
    if (withdrawn)
      return invocation.report({ name: withdrawn.name, host, withdrawn: true }, describeWithdrawal(withdrawn));
    const { whenReady } = await invocation.call('readyMerges', { session: name, wait }, { host });
    const state = await invocation.call('queue', { wait }, { host });
    const [own] = name ? whenReady : [];
    const item = name ? (own && !ask ? findItem : requireItem)(state, name) : undefined;
    if (item && ask) return askAgent(invocation, item);
    const failure = (name ? item : state.items.find(({ error, earlier }) => error && !earlier))?.error;
    if (wait && failure) noteFailure(failure);
    if (wait && !whenReady.every(isPending)) noteFailure({ code: 'gave-up' });
    if (item) return showOne(invocation, item, own);
    if (own) return invocation.report({ name: own.name, host, whenReady: own }, describeReadyMerge(own));
    showAll(invocation, state, whenReady);
  },
};
