import { SpinneyError } from '../../../base/errors.ts';
import { plural } from '../../../base/text.ts';
import { requireTrust } from '../../../config/trust.ts';
import type { Params } from '../../../protocol/api.ts';
import type { Placement, PlannedTask } from '../../../protocol/methods/tasks.ts';
import { nameObstacles } from '../../../worktree/create/create.ts';
import { chooseProgram, chooseStart, nestingOf, originOf, requireRoom, startPointFor } from '../../create/plan.ts';
import { type CodeUse, requireTrustedCode } from '../../project/trusted-code.ts';
import type { Caller } from '../../rpc/caller.ts';
import { requireFreeName } from '../../sessions/names.ts';
import type { Sessions } from '../../sessions/sessions.ts';
import { chooseSteps, type EarlierTask, type Step } from './continuation.ts';
import { inWords, type Mistake, readSwarmFile } from './swarm-file.ts';

function requireFlawless(file: string, mistakes: Mistake[]): void {
  if (mistakes.length === 0) return;
  throw new SpinneyError(
    'bad-swarm',
    `${file} has ${plural(mistakes.length, 'mistake')}, so nothing was started.`,
    'Correct the file, then run it again.',
    mistakes.sort((one, other) => one.line - other.line).map(({ line, text }) => `${file}:${line}: ${text}`),
  );
}

export function placeTasks(file: string, source: string, placement: Placement): PlannedTask[] {
  const { entries, mistakes } = readSwarmFile(source, placement);
  requireFlawless(file, mistakes);
  return entries.map(({ task }) => task);
}

export interface SwarmPlan<Earlier> {
  tasks: PlannedTask[];
  steps: Map<string, Step>;
  /** The agent that each task with a prompt gets, if it is to start. */
  agents: Map<string, string>;
  earlier: Earlier;
}

/** What a file's tasks have to do with the swarms before. */
export interface Past {
  /** The tasks that it continues. */
  tasks: EarlierTask[];
  isUnderWay: boolean;
  /** The session whose work it starts from, if that is not the caller's. */
  parent: Caller['session'];
  /** The names of the rows that it may keep or replace. */
  ownRows: string[];
  /** The file of another swarm that has a task of this name. */
  ownerOf(name: string): string | undefined;
}

/** Checks this server's share of a file against the project as it is now, and changes nothing. */
export async function planSwarm<Earlier extends Past>(
  sessions: Sessions,
  asker: Caller,
  { file, source, share }: Params<'swarm'>,
  recall: (tasks: PlannedTask[]) => Promise<Earlier>,
): Promise<SwarmPlan<Earlier>> {
  const { entries: all, mistakes } = readSwarmFile(source, share);
  const entries = all.filter(({ task }) => (task.host ?? null) === (share?.here ?? null));
  const tasks = entries.map(({ task }) => task);
  const earlier = await recall(tasks);
  const steps = chooseSteps(tasks, earlier.tasks, earlier.isUnderWay);
  const caller = { ...asker, session: earlier.parent };
  const { repository } = caller;
  const settings = await caller.settings();
  const isolated = tasks.filter(({ name, plain }) => !plain && steps.get(name)?.kind === 'queue');
  const obstacleTo = isolated.length > 0 ? await nameObstacles(repository, settings) : undefined;
  const agents = new Map<string, string>();
  for (const { task, complain } of entries) {
    const { name, plain, from, prompt, command } = task;
    const step = steps.get(name);
    if (step?.kind === 'refuse') complain(step.why, 'name');
    if (step?.kind !== 'queue' && step?.kind !== 'rerun') continue;
    const check = (key: string, checking: Promise<unknown>): Promise<unknown> =>
      checking.catch((error: unknown) => {
        // That is no fault of the file.
        if (error instanceof SpinneyError && error.code === 'untrusted') throw error;
        complain(inWords(error), key);
      });
    if (name !== '' && step.kind === 'queue' && !earlier.ownRows.includes(name)) {
      const owner = earlier.ownerOf(name);
      if (owner)
        complain(`"${name}" is taken by a task from ${owner}. Rename this one, or merge or discard that.`, 'name');
      else await check('name', requireFreeName(sessions, repository, name, plain ? undefined : obstacleTo));
    }
    if (prompt && !command) {
      const choosing = chooseProgram(caller, settings, { ...task, isHeadless: true });
      await check(
        'agent',
        choosing.then(({ agent }) => agents.set(name, agent)),
      );
    }
    if (from && !plain) await check('from', startPointFor(repository, settings, from));
  }
  requireFlawless(file, mistakes);
  if (!earlier.isUnderWay && [...steps.values()].some(({ kind }) => kind !== 'leave')) requireRoom(sessions, settings);
  const { parent } = nestingOf(caller, settings, true);
  const uses: CodeUse[] = [];
  for (const from of new Set(isolated.map((task) => task.from))) {
    const runsAgent = isolated.some((task) => task.from === from && !task.command);
    const start = await chooseStart(repository, settings, from, parent);
    uses.push({ ...originOf(start, parent), setsUp: true, runsAgent });
  }
  await requireTrustedCode(repository, settings, uses);
  if (isolated.length > 0) await requireTrust(repository.project, settings, 'setupCommand');
  return { tasks, steps, agents, earlier };
}
