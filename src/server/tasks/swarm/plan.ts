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

/** Checks this server's share of a file against the project as it is now, and changes nothing. */
export async function planSwarm(sessions: Sessions, caller: Caller, params: Params<'swarm'>): Promise<PlannedTask[]> {
  const { file, source, share } = params;
  const { entries: all, mistakes } = readSwarmFile(source, share);
  const entries = all.filter(({ task }) => (task.host ?? null) === (share?.here ?? null));
  const { repository } = caller;
  const settings = await caller.settings();
  const tasks = entries.map(({ task }) => task);
  const isolated = tasks.filter(({ plain }) => !plain);
  const obstacleTo = isolated.length > 0 ? await nameObstacles(repository, settings) : undefined;
  for (const { task, complain } of entries) {
    const { name, plain, from, prompt, command } = task;
    const check = (key: string, checking: Promise<unknown>): Promise<unknown> =>
      checking.catch((error: unknown) => {
        // That is no fault of the file.
        if (error instanceof SpinneyError && error.code === 'untrusted') throw error;
        complain(inWords(error), key);
      });
    if (name !== '') await check('name', requireFreeName(sessions, repository, name, plain ? undefined : obstacleTo));
    if (prompt && !command) await check('agent', chooseProgram(caller, settings, { ...task, isHeadless: true }));
    if (from && !plain) await check('from', startPointFor(repository, settings, from));
  }
  requireFlawless(file, mistakes);
  requireRoom(sessions, settings);
  const { parent } = nestingOf(caller, settings, true);
  const uses: CodeUse[] = [];
  for (const from of new Set(isolated.map((task) => task.from))) {
    const runsAgent = isolated.some((task) => task.from === from && !task.command);
    const start = await chooseStart(repository, settings, from, parent);
    uses.push({ ...originOf(start, parent), setsUp: true, runsAgent });
  }
  await requireTrustedCode(repository, settings, uses);
  if (isolated.length > 0) await requireTrust(repository.project, settings, 'setupCommand');
  return tasks;
}
