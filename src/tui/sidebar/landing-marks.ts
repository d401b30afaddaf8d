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

function shortened([text, style]: Word): Word {
  return [text.charAt(0), style];
}

/** As in "✓ check ⇥ when ready". Where that would not fit, the first mark loses its word, and then both. */
export function landingMarks({ check, whenReady }: SessionInfo, columns: number): Word[] {
  const marks = wordsIn([check && CHECK_MARKS[check.state], whenReady && READY_MARKS[whenReady.state]]);
  const forms = [marks, marks.map((mark, index) => (index === 0 ? shortened(mark) : mark))];
  return forms.find((form) => columnsFor(form) <= columns) ?? marks.map(shortened);
}
