// What the last check says of each session. These are rules only: session-checks.ts keeps the marks.

import type { CheckRun } from '../../protocol/methods/checks.ts';
import type { CheckMark } from '../sessions/records.ts';

/** What a run has found of one of its sessions. Undefined if it adds nothing to the mark that the session has. */
export function markAfter(run: CheckRun, id: string, before: CheckMark | null): CheckMark | null | undefined {
  const checked = run.sessions.find(({ session }) => session === id);
  if (!checked) return undefined;
  const { state, tree, target, targetCommit, error } = checked;
  const read = { tree, targetCommit, partners: [], isStale: false };
  if (state === 'empty') return null;
  if (state === 'passed') return { ...read, state, reason: null };
  if (state === 'failed') {
    const failure = run.failures.find(({ blamed }) => blamed?.session === id);
    const partners = failure?.causes.flatMap(({ session }) => (session === id ? [] : session)) ?? [];
    return { ...read, state, reason: failure?.message ?? null, partners };
  }
  // That it conflicts with another session takes nothing from what it did alone.
  const stillHolds = before?.state !== 'unchecked' && before?.tree === tree && before.targetCommit === targetCommit;
  const ofTarget = run.failures.find((failure) => !failure.blamed && failure.target === target);
  const cause = error ?? ofTarget ?? (run.error?.code === 'interrupted' ? null : run.error);
  return cause && !stillHolds ? { ...read, state: 'unchecked', reason: cause.message } : undefined;
}
