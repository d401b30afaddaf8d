import { noop } from 'es-toolkit';
import { plural } from '../../base/text.ts';
import type { Client } from '../../client/client.ts';
import type { Params } from '../../protocol/api.ts';
import { describeReadyMerge } from '../../protocol/describe/ready.ts';
import { describeMerge, summariseQueue } from '../../protocol/describe/results.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { MergeOptions, MergeResult, QueueItem, Strategy } from '../../protocol/methods/landing.ts';
import { writeMessages } from '../agent-messages.ts';
import { type CommandSpec, option } from '../command.ts';
import { noteFailure, printError, printJson, printLines, printProgress } from '../output.ts';
import { adviceOnAdopting } from '../users-worktree.ts';

const STRATEGIES: Strategy[] = ['merge', 'squash', 'rebase'];

export const merge: CommandSpec<MergeOptions & { check: boolean; whenReady?: boolean; agentMessage?: boolean }> = {
  usage: 'merge <name...>',
  summary: "check and merge sessions' work, committed or not, then clean up",
  example: 'spinney merge fix-login api-tests --strategy squash',
  options: [
    option('--strategy <how>', 'how to merge (default: the mergeStrategy setting)').choices(STRATEGIES),
    option('--into <branch>', "merge into this branch, not the session's target"),
    option('-m, --message <text>', 'the message of the merge commit, or of the squash'),
    option('--when-ready', 'return now, and merge each when its agent has finished'),
    option('--agent-message', "have each session's agent write its commit message from the diff").conflicts([
      'message',
      'whenReady',
    ]),
    option('--keep', 'keep the session and its worktree'),
    option('--with-large', 'include files and folders that are too large for review'),
    option('--with-base', 'also merge the commits that the session started from'),
    option('--each', 'check and land each session by itself, not all at once'),
    option('--no-check', 'do not run checkCommand'),
  ],
  async run(invocation, { operands: sessions, options }) {
    const { strategy, into, message, keep, withLarge, withBase, each, check } = options;
    const params = { sessions, strategy, into, message, keep, withLarge, withBase, each, noCheck: !check };
    if (options.whenReady) {
      const { sessions: _, ...chosen } = params;
      const order = (session: string) => invocation.call('mergeWhenReady', { ...chosen, session });
      return invocation.forEach(sessions, 'whenReady', order, describeReadyMerge);
    }
    const messages = options.agentMessage ? await writeMessages(invocation, sessions, strategy) : undefined;
    const items = await mergeAll(
      await invocation.connect(),
      { ...params, messages },
      invocation.json ? noop : progressPrinter(printLines),
    );
    const { merged, failed } = splitLandings(items);
    if (invocation.json) printJson({ merged, failed, error: failed[0]?.error });
    else if (items.length > 1) printProgress(summariseQueue(items));
    const advice =
      failed.some(({ error }) => error?.code === 'unknown-session') && (await adviceOnAdopting(invocation));
    if (advice) printProgress(advice);
  },
};

type Landing = Pick<QueueItem, 'name' | 'host' | 'result' | 'error' | 'targetFails'>;

const MAX_NAMED = 3;

function describeStep({ name, host, step, together = [name] }: QueueItem): string {
  const names = together.map((each) => fullName({ name: each, host }));
  return `${names.length > MAX_NAMED ? plural(names.length, 'session') : names.join(', ')}: ${step}…`;
}

/** What holds for a whole stack is printed once. */
export function progressPrinter(printResult: (line: string) => void): (item: QueueItem) => void {
  let last: string | undefined;
  return (item) => {
    const { step, result, error, targetFails } = item;
    const said = error?.message ?? (step ? describeStep(item) : undefined);
    const isRepeated = said === last && (!error || targetFails);
    last = said ?? last;
    if (result) printResult(describeMerge(result));
    else if (isRepeated) return;
    else if (error) printError(error);
    else if (said) printProgress(said);
  };
}

/** As `--json` gives them. */
export function splitLandings(landings: Landing[]): { merged: MergeResult[]; failed: Omit<Landing, 'result'>[] } {
  return {
    merged: landings.flatMap(({ result }) => result ?? []),
    failed: landings.flatMap(({ name, host, error, targetFails }) =>
      error ? [{ name, host, error, targetFails }] : [],
    ),
  };
}

/** Queues sessions and waits for them. Ctrl+C cancels them. If the terminal merely closes, the queue goes on. */
async function mergeAll(
  client: Client,
  params: Params<'mergeAll'>,
  onProgress: (item: QueueItem) => void,
): Promise<QueueItem[]> {
  const own = new Set<string>();
  const hear = (item: QueueItem): void => {
    own.add(item.id);
    onProgress(item);
  };
  const cancel = (): void => void client.call('cancelQueue', { items: [...own] }).catch(() => {});
  client.on('mergeProgress', hear);
  process.once('SIGINT', cancel);
  const { items } = await client.call('mergeAll', params).finally(() => {
    client.off('mergeProgress', hear);
    process.off('SIGINT', cancel);
  });
  for (const { error } of items) if (error) noteFailure(error);
  return items;
}
