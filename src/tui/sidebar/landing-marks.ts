import type { SessionCheck, SessionInfo, WhenReady } from '../../protocol/sessions.ts';
import { DIM, styled } from '../../terminal/cells/spans.ts';
import { columnsFor, type Word, wordsIn } from './line.ts';

const READY_MARKS: Record<WhenReady['state'], Word> = {
  waiting: ['⇥ when ready', styled('cyan')],
  held: ['⇥ held', styled('yellow')],
  merging: ['⇥ merging', styled('cyan')],
  'gave-up': ['⇥ gave up', styled('red')],
};
const CHECK_MARKS: Record<SessionCheck['state'], Word> = {
  running: ['◌ check', styled('yellow')],
  passed: ['✓ check', styled('green')],
  failed: ['✗ check', styled('red')],
  stale: ['~ stale', DIM],
  unchecked: ['? check', styled('yellow')],
};

/** As in "✓ check ⇥ when ready", or where that would not fit, "✓ ⇥". */
export function landingMarks({ check, whenReady }: SessionInfo, columns: number): Word[] {
  const marks = wordsIn([check && CHECK_MARKS[check.state], whenReady && READY_MARKS[whenReady.state]]);
  return columnsFor(marks) <= columns ? marks : marks.map(([text, style]) => [text.charAt(0), style]);
}
