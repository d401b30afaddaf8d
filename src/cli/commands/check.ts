import { uniq } from 'es-toolkit';
import { type ErrorReport, reportOf, SpinneyError } from '../../base/errors.ts';
import { reportOfFailure, summariseCheck } from '../../protocol/describe/checks.ts';
import { describeCheckAhead } from '../../protocol/describe/ready.ts';
import { bare, hostOf } from '../../protocol/host-names.ts';
import type { Cause, CheckRun } from '../../protocol/methods/checks.ts';
import { type CommandSpec, hostOption, type OnHost, option } from '../command.ts';
import type { Invocation } from '../invocation.ts';
import { noteFailure, printError, printJson, printLines, printProgress } from '../output.ts';
import { adviceOnAdopting } from '../users-worktree.ts';

type Refusals = Map<string, ErrorReport>;

function oneMachineOf(names: string[], chosen?: string): string | undefined {
  const hosts = uniq([...names.map((name) => hostOf(name) ?? chosen), ...(chosen ? [chosen] : [])]);
  if (hosts.length <= 1) return hosts[0];
  const hint = 'Check the sessions of each machine with a command of their own.';
  throw new SpinneyError('usage', 'The work of sessions on different machines cannot be combined.', hint);
}

async function runCheck(invocation: Invocation, names: string[], host?: string): Promise<CheckRun> {
  if (!invocation.json) (await invocation.connect()).on('checkProgress', ({ step }) => printProgress(`${step}…`));
  return invocation.callUntilInterrupted('check', { sessions: names.length > 0 ? names : undefined }, { host });
}

async function sayAbout(invocation: Invocation): Promise<void> {
  const advice = await adviceOnAdopting(invocation);
  if (advice) printProgress(`This checks the work of all sessions. ${advice}`);
}

/** Waits for one that is under way. */
async function lastCheck(invocation: Invocation, [session, ...more]: string[], host?: string): Promise<CheckRun> {
  if (more.length > 0) throw new SpinneyError('usage', '--last takes one session at most.', 'Leave out the others.');
  let view = await invocation.call('lastCheck', { session }, { host });
  if (view.run?.state === 'running') printProgress('Waiting for the check that is running…');
  while (view.run?.state === 'running')
    view = await invocation.call('lastCheck', { session, seen: view.revision }, { host });
  if (view.run) return view.run;
  const command = ['spinney check', session, host && `--host ${host}`].filter(Boolean).join(' ');
  const message = session ? `${session} has not been checked yet.` : 'Nothing has been checked yet.';
  throw new SpinneyError('not-checked', message, `Run: ${command}`);
}

/** Returns why any agent could not be asked, by the failure's id. With `only`, it sends just the failures in which that session has a part. */
async function askAgents(invocation: Invocation, { failures }: CheckRun, only?: string): Promise<Refusals> {
  const refusals: Refusals = new Map();
  const isMeant = ({ name, session }: Cause): boolean => only === undefined || [name, bare(session)].includes(only);
  for (const failure of failures.filter(({ causes }) => causes.some(isMeant))) {
    try {
      await invocation.call('askToFixCheck', { id: failure.id });
      failure.asked = true;
    } catch (error) {
      refusals.set(failure.id, reportOf(error));
    }
  }
  return refusals;
}

async function setAhead(invocation: Invocation, names: string[], isOn: boolean, host?: string): Promise<void> {
  if (names.length > 0) throw new SpinneyError('usage', '--ahead is for the whole project.', 'Leave out the names.');
  invocation.report(await invocation.call('setCheckAhead', { isOn }, { host }), describeCheckAhead(isOn));
}

/** The first decides the exit code: being stopped, then a failure, then a conflict. */
function problemsIn({ error, failures, sessions }: CheckRun, refusals: Refusals): ErrorReport[] {
  const failed = failures.map((failure) => {
    const [report, refusal] = [reportOfFailure(failure), refusals.get(failure.id)];
    return refusal ? { ...report, hint: `This was not sent. ${refusal.message} ${refusal.hint}` } : report;
  });
  const leftOut = sessions.flatMap((each) => each.error ?? []);
  const conflicts = leftOut.filter(({ code }) => code === 'conflict');
  return [...(error ? [error] : []), ...failed, ...uniq([...conflicts, ...leftOut])];
}

export const check: CommandSpec<{ last?: boolean; ask?: boolean; ahead?: 'on' | 'off' } & OnHost> = {
  usage: 'check [name...]',
  summary: "run the check on sessions' combined work, and find what makes it fail",
  example: 'spinney check api login --ask',
  options: [
    option('--ask', 'send each failure to the agent that caused it'),
    option('--last', 'show the last result, and run nothing'),
    option('--ahead <on|off>', 'whether the check runs by itself after each turn')
      .choices(['on', 'off'])
      .conflicts(['ask', 'last']),
    hostOption(),
  ],
  async run(invocation, { operands, options }) {
    const host = oneMachineOf(operands, options.host);
    const names = operands.map(bare);
    if (options.ahead) return setAhead(invocation, names, options.ahead === 'on', host);
    if (!host && names.length === 0) await sayAbout(invocation);
    const run = await (options.last ? lastCheck : runCheck)(invocation, names, host);
    const only = options.last ? names[0] : undefined;
    const refusals: Refusals =
      options.ask && (options.last || !run.error) ? await askAgents(invocation, run, only) : new Map();
    const problems = problemsIn(run, refusals);
    if (!invocation.json) {
      for (const problem of problems) printError(problem);
      return printLines(...summariseCheck(run));
    }
    for (const problem of problems) noteFailure(problem);
    printJson({ ...run, error: run.error ?? [...refusals.values()][0] ?? undefined });
  },
};
