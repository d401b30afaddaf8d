import { plural } from '../../base/text.ts';
import { isHeldUp, numberOf } from '../../protocol/describe/pull-requests.ts';
import type { SessionPullRequest } from '../../protocol/forge.ts';
import { isWebLink } from '../../protocol/screen.ts';
import { DIM, styled } from '../../terminal/cells/spans.ts';
import { fit } from '../../terminal/cells/text.ts';
import { ACCENTED } from '../widgets/state-look.ts';
import { columnsFor, type Word, within, wordsIn } from './line.ts';

/** In full, and for a narrow sidebar. */
type Mark = [long: string, short: string, style: Word[1]];
type Marks<Field extends keyof SessionPullRequest> = Record<NonNullable<SessionPullRequest[Field]>, Mark>;

const CHECKS: Marks<'checks'> = {
  pending: ['◌ CI', '◌CI', styled('yellow')],
  passed: ['✓ CI', '✓CI', styled('green')],
  failed: ['✗ CI', '✗CI', styled('red')],
};
const REVIEW: Marks<'review'> = {
  required: ['◌ review', '◌rev', DIM],
  approved: ['✓ review', '✓rev', styled('green')],
  'changes-requested': ['✗ review', '✗rev', styled('red')],
};
const MERGING: Record<NonNullable<SessionPullRequest['mergeable']>, Word> = {
  ready: ['ready', styled('green', 'bold')],
  conflicts: ['conflicts', styled('red')],
  blocked: ['blocked', styled('yellow')],
};

/** While another mark says that it is held up, only conflicts are news. */
function mergeMark(pullRequest: SessionPullRequest): Word | null {
  const { mergeable } = pullRequest;
  return mergeable && (mergeable === 'conflicts' || !isHeldUp(pullRequest)) ? MERGING[mergeable] : null;
}

function marksOf(pullRequest: SessionPullRequest, isShort: boolean): Word[] {
  const { state, checks, review, threads } = pullRequest;
  const sized = ([long, short, style]: Mark): Word => [isShort ? short : long, style];
  return wordsIn([
    state === 'draft' && ['draft', DIM],
    checks && sized(CHECKS[checks]),
    review && sized(REVIEW[review]),
    threads > 0 && sized([plural(threads, 'thread'), `≡${threads}`, styled('yellow')]),
    mergeMark(pullRequest),
  ]);
}

/** Nothing is left out: what does not fit goes on the next line. */
function flowed(words: Word[], columns: number): Word[][] {
  const count = Math.max(1, within(words, columns + 1).length);
  return words.length === 0 ? [] : [words.slice(0, count), ...flowed(words.slice(count), columns)];
}

/** As in "#12 ✓ CI ✗ review 2 threads", on one line if it can be. `cleanUpKey` is as in "Ctrl+b X". */
export function pullRequestMarks(pullRequest: SessionPullRequest, columns: number, cleanUpKey: string): Word[][] {
  const { state, url } = pullRequest;
  const number: Word = isWebLink(url)
    ? [numberOf(pullRequest), styled('blue', 'underline'), url]
    : [numberOf(pullRequest)];
  if (state === 'closed') return [[number, ['closed', styled('red')]]];
  if (state === 'merged')
    return flowed(
      [number, ['merged', styled('magenta', 'bold')], [fit(`${cleanUpKey} cleans up`, columns), ACCENTED]],
      columns,
    );
  const inFull = [number, ...marksOf(pullRequest, false)];
  return columnsFor(inFull) <= columns + 1 ? [inFull] : flowed([number, ...marksOf(pullRequest, true)], columns);
}
