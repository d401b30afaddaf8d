import type { Params } from '../../protocol/api.ts';
import { qualify } from '../../protocol/hosts/names.ts';
import type { Contender } from '../../protocol/tasks/methods.ts';
import { describeCheck } from '../../protocol/tasks/reports.ts';
import type { Invocation } from '../invocation.ts';
import { noteFailure, printProgress } from '../output.ts';
import { withProgress } from './progress.ts';
import { stoppable } from './signals.ts';
import { reportFailures, taskTable } from './summary.ts';

/** Returns the best contender's id, if there is anything to compare. One good contender makes the race a success. */
export async function runRace(
  invocation: Invocation,
  host: string | null,
  params: Params<'race'>,
): Promise<string | undefined> {
  const client = await invocation.connect();
  const { result: race, signalCode } = await withProgress(client, () =>
    stoppable(client, [host], client.call('race', params, { host })),
  );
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
  printProgress(
    first
      ? 'To compare them and pick the winner, run "spinney": the prefix key, then R.'
      : `None of them changed anything. To read what one said: spinney capture ${qualify(host, 'NAME')}`,
  );
  return signalCode ? undefined : (first?.id ?? undefined);
}
