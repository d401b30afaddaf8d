import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { Option } from 'commander';
import { errnoOf, SpinneyError } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import { type CommandSpec, hostOption, type OnHost, parseCount } from '../command.ts';
import type { Invocation } from '../invocation.ts';
import { runSwarm } from '../tasks/run-swarm.ts';
import { checkShares, placeSwarm } from '../tasks/split-swarm.ts';

const DEFAULT_JOBS = 4;
const UNREADABLE: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text',
};

async function readSwarm(file: string): Promise<string> {
  const { decodeText } = await import('../../base/decode.ts');
  try {
    return decodeText(file === '-' ? await buffer(process.stdin) : await readFile(file));
  } catch (error) {
    const why = UNREADABLE[errnoOf(error) ?? ''] ?? (error as Error).message;
    throw new SpinneyError('bad-swarm', `${file} cannot be read: ${why}.`, 'Name a YAML or JSON file, saved as UTF-8.');
  }
}

async function stopAbandoned(invocation: Invocation, host?: string): Promise<void> {
  const result = await invocation.call('stopTasks', { abandoned: true }, { host });
  const said = result.stopped > 0 ? `Stopped ${result.stopped}. All work is kept.` : 'Nothing was left running.';
  invocation.report(result, said);
}

export const swarm: CommandSpec<{ jobs: number; merge?: boolean; check?: boolean; stop?: boolean } & OnHost> = {
  usage: 'swarm [file]',
  summary: 'run the tasks in a YAML or JSON file in parallel',
  example: 'spinney swarm tasks.yaml --jobs 10 --merge',
  options: [
    new Option('-j, --jobs <count>', 'how many tasks run at once on each machine')
      .argParser(parseCount)
      .default(DEFAULT_JOBS),
    new Option('--merge', 'merge the tasks that succeed'),
    new Option('--check', 'validate the file and run nothing').conflicts('merge'),
    new Option('--stop', 'stop runs, swarms and races whose spinney command is no longer running').conflicts([
      'merge',
      'check',
    ]),
    hostOption('the host for tasks that do not name one'),
  ],
  async run(invocation, { operands: [path], options: { jobs, merge = false, check, stop, host } }) {
    if (stop && path === undefined) return stopAbandoned(invocation, host);
    if (stop || path === undefined)
      throw new SpinneyError('usage', 'Give either a file of tasks or --stop.', 'As in: spinney swarm tasks.yaml');
    const params = { file: path === '-' ? 'stdin' : path, source: await readSwarm(path), jobs };
    if (!check) return runSwarm(invocation, params, { merge, host });
    const client = await invocation.connect();
    const plan = await checkShares(client, await placeSwarm(client, params, host));
    invocation.report({ plan }, `${params.file} is in order: ${plural(plan.length, 'task')}.`);
  },
};
