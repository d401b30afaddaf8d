import { SpinneyError } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { Queue } from '../../base/queue.ts';
import type { Settings } from '../../config/settings.ts';
import { requireTrust } from '../../config/trust.ts';
import { syntheticCommit } from '../../git/commits.ts';
import type { Params } from '../../protocol/api.ts';
import type { Check, Contender, Race } from '../../protocol/methods/tasks.ts';
import { waitingTask } from '../../protocol/task-reports.ts';
import { nameObstacles } from '../../worktree/create/create.ts';
import { candidateNames, numbered, requireValidName } from '../../worktree/create/names.ts';
import type { StartPoint } from '../../worktree/create/start-point.ts';
import { commitAside } from '../../worktree/merge/commit-work.ts';
import { outputTail } from '../../worktree/repository.ts';
import { type CheckJob, CheckRunner, type CheckServices } from '../checks/check-runner.ts';
import { chooseProgram, chooseStart, nestingOf, originOf, roomLeft } from '../create/plan.ts';
import { requireTrustedCode } from '../project/trusted-code.ts';
import type { Caller } from '../rpc/caller.ts';
import type { Uses } from '../services.ts';
import { isFree } from '../sessions/names.ts';
import type { Sessions } from '../sessions/sessions.ts';
import type { Job } from './running-tasks.ts';
import { runTask, type TaskServices, unstartedTask } from './task-runner.ts';

type RaceServices = TaskServices & CheckServices & Uses<'races'>;

interface LineUp {
  race: Race;
  start?: StartPoint;
}

async function planRace({ sessions }: RaceServices, caller: Caller, params: Params<'race'>): Promise<LineUp> {
  const { repository } = caller;
  const { prompt, from, noCheck } = params;
  const settings = await caller.settings();
  const { parent } = nestingOf(caller, settings, true);
  const start = await chooseStart(repository, settings, from, parent);
  const checkCommand = noCheck ? null : (settings.checkCommand ?? null);
  const use = { ...originOf(start, parent), setsUp: true, runsAgent: true, isChecked: checkCommand !== null };
  await requireTrustedCode(repository, settings, [use]);
  if (!noCheck) await requireTrust(repository.project, settings, 'checkCommand');
  await requireTrust(repository.project, settings, 'setupCommand');
  const contenders = await lineUp(sessions, caller, settings, params);
  return { race: { id: newId(), prompt, checkCommand, contenders }, start };
}

/** Gives one prompt to several agents, all from the same commit, and checks what each makes of it. */
export async function runRace(
  services: RaceServices,
  caller: Caller,
  params: Params<'race'>,
  { signal, notes }: Job,
): Promise<Race> {
  const { races } = services;
  const { prompt, subfolder, timeoutSeconds } = params;
  const settings = await caller.settings();
  const { race, start } = await notes
    .part<{ plan: LineUp }>('race')
    .once('plan', () => planRace(services, caller, params));
  const { contenders, checkCommand } = race;
  races.add(race);
  // One at a time, so that they share one scratch worktree and its installs.
  const checks = new Queue();

  const job = { caller, settings, signal };
  const unchecked = ({ message }: Error): Check => ({
    state: 'unknown',
    output: [signal.aborted ? 'The race was stopped first.' : message],
  });
  const compete = async (contender: Contender): Promise<void> => {
    const update = (changes: Partial<Contender>): void => {
      caller.emit('taskProgress', Object.assign(contender, changes));
      void races.save();
    };
    const { name, agent } = contender;
    const order = { name, agent: agent ?? undefined, model: params.model, prompt, subfolder, timeoutSeconds };
    const own = notes.part('contenders').part<{ check: Check }>(name);
    const key = own.part('run').prefix;
    const report = await runTask(services, caller, order, { signal, key, start, onStart: update }).then(
      (ended) => ended.report,
      (error: unknown) => unstartedTask(name, error),
    );
    const command = report.files.length > 0 && !signal.aborted && checkCommand;
    update({ ...report, agent, check: command ? { state: 'running', output: [] } : null });
    if (!command) return;
    const check = (): Promise<Check> => checkWork(services, job, report.id ?? name, command);
    update({ check: await own.once('check', () => checks.run(check, signal).catch(unchecked)) });
  };
  for (const contender of contenders) caller.emit('taskProgress', contender);
  await Promise.all(contenders.map(compete));
  contenders.sort(bestFirst);
  await races.save();
  return race;
}

async function lineUp(
  sessions: Sessions,
  caller: Caller,
  settings: Settings,
  params: Params<'race'>,
): Promise<Contender[]> {
  const { prompt, agents, model, count } = params;
  const room = roomLeft(sessions, settings);
  if (count > room) {
    throw new SpinneyError(
      'too-many-sessions',
      `This race needs ${count} sessions at once, and the limit leaves room for ${Math.max(0, room)}.`,
      'Race fewer with -n, or raise the "maxSessions" setting.',
    );
  }
  if (params.name !== undefined) requireValidName(params.name);
  const stem = params.name ?? candidateNames(prompt).next().value;
  const obstacleTo = await nameObstacles(caller.repository, settings);
  const names = numbered(stem);
  const contenders: Contender[] = [];
  // The bare stem would look like the parent of the others.
  names.next();
  for (let name = `${stem}-1`; contenders.length < count; name = names.next().value) {
    requireValidName(name);
    if (!(await isFree(sessions, name, obstacleTo))) continue;
    const wanted = { prompt, model, agent: agents[contenders.length % agents.length], isHeadless: true };
    const { agent } = await chooseProgram(caller, settings, wanted);
    contenders.push({ ...waitingTask(name), agent, check: null });
  }
  return contenders;
}

/** Checks a copy of the work in the scratch worktree, so that whatever the check writes is no part of it. */
async function checkWork(services: RaceServices, job: CheckJob, session: string, command: string): Promise<Check> {
  const { repository } = job.caller;
  const worktree = await services.sessions.require(session).requireGitWorktree(repository.project, 'check');
  const { tip } = await commitAside(repository, worktree, {
    message: '',
    commit: ({ tree, parents }) => syntheticCommit(repository.git, tree, parents),
  });
  const { ran, setupLabel } = await new CheckRunner(services, job, [worktree]).run(command, tip);
  const output = [...(setupLabel ? [`${setupLabel} failed:`] : []), ...outputTail(ran)];
  return { state: ran.exitCode === 0 ? 'passed' : 'failed', output };
}

/** A passed check, then a clean exit, then the smaller change. One that changed nothing comes last. */
function bestFirst(one: Contender, other: Contender): number {
  const standing = ({ files, check, status }: Contender): number => {
    if (files.length === 0) return 6;
    const byCheck = { passed: 0, running: 2, unknown: 2, failed: 4 }[check?.state ?? 'unknown'];
    return byCheck + Number(status !== 'succeeded');
  };
  return standing(one) - standing(other) || one.added + one.removed - (other.added + other.removed);
}
