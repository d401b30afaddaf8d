// The words for a check of sessions' combined work, shared by its command, its page and the prompt for an agent.
import { uniqBy } from 'es-toolkit';
import type { ErrorReport } from '../../base/errors.ts';
import { listed } from '../../base/text.ts';
import { qualify } from '../host-names.ts';
import type { CheckedSession, CheckFailure, CheckRun } from '../methods/checks.ts';
import { describeResolved } from './results.ts';

/** Of a failure's output, a command prints only the end. */
const MAX_PRINTED_LINES = 40;

export const FLAKY = 'The check is flaky: it failed, and then passed on the same files. No session is blamed for that.';

export function describeFailure(failure: Pick<CheckFailure, 'names' | 'target' | 'blamed'>): string {
  const { names, target, blamed } = failure;
  if (!blamed) return `${target} fails the check by itself, so no session is to blame.`;
  const whose = names.length === 1 ? 'its' : `${blamed.name}'s`;
  const since = blamed.turn === null ? '' : ` since ${whose} turn ${blamed.turn}`;
  if (names.length === 1) return `${blamed.name} fails on ${target}${since}.`;
  if (names.length === 2) return `${listed(names)} each pass, and fail together${since}.`;
  return `${listed(names)} fail together${since}, and pass without any one of them.`;
}

export function passedIn({ sessions }: CheckRun): CheckedSession[] {
  return sessions.filter(({ state }) => state === 'passed');
}

export function describeChecked({ state, error }: CheckedSession): string {
  if (state === 'left-out') return error?.code === 'conflict' ? 'conflicts' : 'left out';
  return { unchecked: 'not checked', passed: 'passed', failed: 'failed', empty: 'nothing new' }[state];
}

/** What went well, or why there was nothing to do. Failures and errors have words of their own. */
export function summariseCheck(run: CheckRun): string[] {
  const named = (state: CheckedSession['state']): string[] =>
    run.sessions.flatMap((each) => (each.state === state ? each.name : []));
  const [passed, empty] = [named('passed'), named('empty')];
  const resolved = uniqBy(
    passedIn(run).flatMap((each) => each.resolved ?? []),
    ({ path }) => path,
  );
  return [
    run.flaky && FLAKY,
    passed.length > 0 && `${listed(passed)} passed.${describeResolved({ resolved })}`,
    empty.length > 0 && `${listed(empty)} had no work to check.`,
    run.state === 'finished' && run.sessions.length === 0 && 'No session has work to check.',
  ].filter((sentence) => sentence !== false);
}

/** As its command prints it. */
export function reportOfFailure(failure: CheckFailure): ErrorReport {
  const { message, blamed, target, setupStep, output, asked, host } = failure;
  const details = [...(setupStep ? [`${setupStep} failed:`] : []), ...output.slice(-MAX_PRINTED_LINES)];
  if (!blamed) return { code: 'target-failing', message, details, hint: `Fix ${target}, then check again.` };
  const name = qualify(host, blamed.name);
  const hint = asked
    ? `Asked the agent of ${name} to fix it.`
    : `To send this to the agent of ${name}: spinney check ${name} --last --ask`;
  return { code: 'check-failed', message, details, hint };
}
