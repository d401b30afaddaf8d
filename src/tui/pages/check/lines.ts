// What the page of a check says.

import { plural } from '../../../base/text.ts';
import { describeChecked, FLAKY, passedIn } from '../../../protocol/describe/checks.ts';
import { fullName } from '../../../protocol/host-names.ts';
import type { CheckedSession, CheckFailure, CheckRun } from '../../../protocol/methods/checks.ts';
import type { Run } from '../../../protocol/screen.ts';
import type { Style } from '../../../terminal/cells/sgr.ts';
import { BOLD, DIM, glyphsOf, type Span, styled } from '../../../terminal/cells/spans.ts';
import { fit, padded } from '../../../terminal/cells/text.ts';
import { cursorIf } from '../../widgets/cells.tsx';

const WORD_COLUMNS = 13;
const PROMPT_COLUMNS = 140;
const MAX_NAMED = 4;

const LOOKS: Record<CheckedSession['state'], [glyph: string, colour?: Style]> = {
  unchecked: ['·'],
  empty: ['·'],
  passed: ['✓', styled('green')],
  failed: ['✗', styled('red')],
  'left-out': ['?', styled('yellow')],
};

/** The one that it is blamed for, else one that it has a part in, else its target's. */
export function failureOf({ failures }: CheckRun, { session, target }: CheckedSession): CheckFailure | undefined {
  return (
    failures.find(({ blamed }) => blamed?.session === session) ??
    failures.find(({ causes }) => causes.some((cause) => cause.session === session)) ??
    failures.find((failure) => !failure.blamed && failure.target === target)
  );
}

export function mostUrgent({ sessions }: CheckRun): CheckedSession | undefined {
  return sessions.find(({ state }) => state === 'failed') ?? sessions.find(({ error }) => error) ?? sessions[0];
}

/** As in "2 passed, 1 failed". */
export function titleOf(run: CheckRun): string {
  if (run.state === 'running') return `${run.step ?? 'combining their work'}…`;
  const having = (state: CheckedSession['state']): number => run.sessions.filter((each) => each.state === state).length;
  const counts = { passed: having('passed'), failed: having('failed'), 'left out': having('left-out') };
  const said = Object.entries(counts).flatMap(([word, count]) => (count > 0 ? `${count} ${word}` : []));
  const targets = run.failures.flatMap(({ blamed, target }) => (blamed ? [] : `${target} fails by itself`));
  return [...(run.error ? ['stopped'] : []), ...targets, ...said].join(', ') || 'no session has work to check';
}

function noteOn(run: CheckRun, checked: CheckedSession): string {
  const { blamed, names = [], asked } = failureOf(run, checked) ?? {};
  if (checked.error?.code === 'conflict') return checked.error.details?.join(', ') ?? '';
  if (!blamed) return '';
  if (blamed.session !== checked.session) return `but not with ${blamed.name}`;
  const others = names.filter((name) => name !== checked.name);
  const parts = [
    others.length > 0 && `with ${others.join(', ')}`,
    blamed.turn !== null && `since turn ${blamed.turn}`,
    asked && 'agent asked',
  ];
  return parts.filter(Boolean).join(' · ');
}

export function rowOf(
  run: CheckRun,
  checked: CheckedSession,
  { isCurrent, nameColumns, columns }: { isCurrent: boolean; nameColumns: number; columns: number },
): Run[] {
  const isWaiting = run.state === 'running' && checked.state === 'unchecked';
  const [glyph, colour] = isWaiting ? ['●', styled('yellow')] : LOOKS[checked.state];
  return glyphsOf([
    cursorIf(isCurrent),
    [` ${glyph} `, colour],
    [padded(fullName(checked), nameColumns), isCurrent ? BOLD : undefined],
    [`  ${padded(isWaiting ? 'checking' : describeChecked(checked), WORD_COLUMNS)}`, colour ?? DIM],
    [fit(noteOn(run, checked), columns - nameColumns - WORD_COLUMNS - 7), DIM],
  ]);
}

function aboutFailure({ message, blamed, setupStep }: CheckFailure): Span[][] {
  const prompt = blamed?.prompt?.replace(/\s+/g, ' ');
  return [
    [[message, styled('red')]],
    ...(prompt ? [[[`${blamed?.name}'s turn ${blamed?.turn}: ${fit(prompt, PROMPT_COLUMNS)}`, DIM]] as Span[]] : []),
    ...(setupStep ? [[[`What failed is a step of setup: ${setupStep}`]] as Span[]] : []),
  ];
}

function aboutPass(run: CheckRun, { name, state, target }: CheckedSession): string {
  if (state === 'empty') return `${name} has nothing that ${target} lacks.`;
  if (state !== 'passed') return `${name} was not checked.`;
  const others = passedIn(run).flatMap((each) => (each.name !== name && each.target === target ? each.name : []));
  if (others.length === 0) return `${name} passed on ${target}.`;
  const which = others.length > MAX_NAMED ? plural(others.length, 'other') : others.join(', ');
  return `${name} passed on ${target}, together with ${which}.`;
}

/** What a run that is over found of one session, with a blank line after it. */
export function verdictOn(run: CheckRun, checked: CheckedSession): Span[][] {
  const failure = failureOf(run, checked);
  const error = checked.error ?? (checked.state === 'unchecked' && !failure ? run.error : null);
  const flaky: Span[][] = run.flaky ? [[[FLAKY, styled('yellow')]]] : [];
  if (error) return [[[error.message, styled('red')]], [[error.hint]], []];
  return [...(failure ? aboutFailure(failure) : [[[aboutPass(run, checked)]] as Span[]]), ...flaky, []];
}
