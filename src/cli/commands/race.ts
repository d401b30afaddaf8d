import { SpinneyError } from '../../base/errors.ts';
import type { Params } from '../../protocol/api.ts';
import { hostOf, qualify } from '../../protocol/host-names.ts';
import type { Contender } from '../../protocol/methods/tasks.ts';
import { describeCheck } from '../../protocol/task-reports.ts';
import { type CommandSpec, hostOption, type OnHost, option, parseCount, parseTimeLimit } from '../command.ts';
import type { Invocation } from '../invocation.ts';
import { noteFailure, printProgress } from '../output.ts';
import { reportFailures, stoppable, taskTable, withProgress } from '../tasks.ts';
import { prepareStart } from '../users-worktree.ts';
import { prepareToOpen } from './ui.ts';

/** With one agent or none named. Otherwise each runs once. */
const DEFAULT_COUNT = 3;

interface Options extends OnHost {
  prompt: string;
  agent?: string[];
  model?: string;
  n?: number;
  name?: string;
  from?: string;
  timeout?: number;
  check: boolean;
  ui?: boolean;
}

export const race: CommandSpec<Options> = {
  usage: 'race',
  summary: 'give one prompt to several agents, and compare their work',
  example: 'spinney race --prompt "Speed up the search" --agent claude --agent codex -n 4 --ui',
  options: [
    option('--prompt <text>', 'the task for every agent').makeOptionMandatory(),
    option<string[]>('--agent <agent>', 'an agent to enter; repeat it for several', (one, all = []) => [...all, one]),
    option('--model <model>', 'the model for every contender to use'),
    option('-n <count>', `how many sessions to start (default: one per agent, or ${DEFAULT_COUNT})`, parseCount),
    option('--name <stem>', 'call them STEM-1, STEM-2 and so on'),
    option('--from <ref>', 'start from this branch, tag or commit'),
    option('--timeout <seconds>', 'stop each after this long', parseTimeLimit),
    option('--no-check', 'do not run checkCommand'),
    option('--ui', 'open the comparison in the UI afterwards').conflicts('json'),
    hostOption('run them on that host'),
  ],
  async run(invocation, { options }) {
    const { prompt, agent: agents = [], model, n, name, timeout, check, ui, host } = options;
    const count = n ?? (agents.length > 1 ? agents.length : DEFAULT_COUNT);
    if (prompt.trim() === '') throw new SpinneyError('usage', 'The prompt is empty.', 'Say what each is to do.');
    if (count < agents.length) {
      const message = `-n ${count} is too few for ${agents.length} agents.`;
      throw new SpinneyError('usage', message, 'Raise it, or leave it out.');
    }
    const openUi = ui ? await prepareToOpen(invocation) : undefined;
    const place = host ?? hostOf(name ?? '');
    const { from, subfolder } = await prepareStart(invocation, { host: place, from: options.from });
    const params = { prompt, agents, model, count, name, from, subfolder, timeoutSeconds: timeout, noCheck: !check };
    const best = await runRace(invocation, place, params);
    if (best) await openUi?.({ focus: best, action: 'race' });
  },
};

/** Returns the best contender's id, if there is anything to compare. One good contender makes the race a success. */
async function runRace(
  invocation: Invocation,
  host: string | null,
  params: Params<'race'>,
): Promise<string | undefined> {
  const client = await invocation.connect();
  const start = () => stoppable(client, [host], client.call('race', params, { host }));
  const { result: race, signalCode } = await withProgress(client, start);
  const { contenders, checkCommand } = race;
  const columns: Record<string, (contender: Contender) => string> = { AGENT: ({ agent }) => agent ?? '' };
  if (checkCommand !== null) columns.CHECK = (contender) => describeCheck(contender).replace(/^check /, '');
  const finishers = contenders.filter(({ status, files }) => status === 'succeeded' && files.length > 0);
  const best = finishers.find(({ check }) => checkCommand === null || check?.state === 'passed');
  invocation.report({ ...race, best: best?.name ?? null, host: host ?? undefined }, ...taskTable(contenders, columns));

  process.exitCode = signalCode;
  if (!best && finishers.length > 0) noteFailure({ code: 'check-failed' });
  reportFailures(contenders, invocation.json);
  if (best) process.exitCode = signalCode;
  else noteFailure({ code: 'no-winner' });

  const first = contenders.find(({ kept }) => kept);
  if (first) printProgress('To compare them and pick the winner, run "spinney": the prefix key, then R.');
  else printProgress(`None of them changed anything. To read what one said: spinney capture ${qualify(host, 'NAME')}`);
  return signalCode ? undefined : (first?.id ?? undefined);
}
